"""Built-in trajectory builders."""
