"""Rather: a self-hosted recommendation service."""
