"""Builds the students' repository and the autograders."""
