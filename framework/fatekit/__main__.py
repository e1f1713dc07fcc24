"""`python -m fatekit`."""

from fatekit.cli import main

if __name__ == "__main__":
    main()
