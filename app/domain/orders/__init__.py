"""Orders: the facts that sources report, the state that they add up to, and the events that follow from it."""
