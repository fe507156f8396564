"""Users' attributes and logins."""
