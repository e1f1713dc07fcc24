"""Built-in trend fitters."""
