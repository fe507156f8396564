"""Import and export: files as people have them, in and out of the store."""
