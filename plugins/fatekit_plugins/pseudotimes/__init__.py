"""Built-in pseudotimes."""
