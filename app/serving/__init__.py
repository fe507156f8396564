"""Keeps one process current with the log, and answers from memory."""
