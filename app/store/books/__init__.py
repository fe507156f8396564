"""What lists have earned, and who took part in which experiment."""
