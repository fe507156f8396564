"""The one way in: every source translates into a `Change`, and `apply` stores it."""
