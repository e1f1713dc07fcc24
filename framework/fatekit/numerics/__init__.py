"""Mathematics on plain arrays that the framework and plugins share."""
