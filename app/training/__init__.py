"""The worker, and one training run."""
