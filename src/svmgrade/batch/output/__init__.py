"""Writes the files of the output folder."""
