"""From a file of any format to one table of cells."""
