"""Makes small edits to the student's functions, for the search in `grading.suspects`."""
