"""Finds the line at fault in a failed task, by trying small edits of the student's own code."""
