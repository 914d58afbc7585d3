"""A result in the formats of GitHub, Classroom 50 and Gradescope."""
