"""Running a pipeline: which steps, in what order, and what is kept of them."""
