"""Finds the Python files and notebooks in a folder or an archive."""
