"""What each API process keeps in memory, and how that follows the log."""
