"""The one way out: options, plan, rank, arrange, reply."""
