"""Sorts the files of a download into one submission for each student."""
