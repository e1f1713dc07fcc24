"""What the framework derives from the results of any plugin."""
