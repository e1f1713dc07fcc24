"""Results on disk and in an AnnData."""
