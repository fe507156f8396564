"""Work with no request waiting: lists in bulk, audiences, export and restore."""
