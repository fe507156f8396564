"""Files as people have them, checked and turned into changes."""
