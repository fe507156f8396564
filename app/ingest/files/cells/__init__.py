"""From a cell of text to a value."""
