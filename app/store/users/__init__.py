"""Users' attributes, and the map of their ids."""
