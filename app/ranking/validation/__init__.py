"""Evidence: held-out events, replayed through the scorer that serves."""
