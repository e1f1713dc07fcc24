"""One small working method of each kind, which `fatekit new-plugin` copies and renames."""
