"""Runs, and the models that they store."""
