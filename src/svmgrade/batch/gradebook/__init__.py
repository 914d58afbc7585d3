"""Reads the gradebook export of an LMS, and writes the file to upload."""
