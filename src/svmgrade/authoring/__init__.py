"""What an instructor makes from a course: stubs, the notebook, releases and audits."""
