"""Placements and their experiments."""
