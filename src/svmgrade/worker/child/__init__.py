"""The code that shares a process with student code."""
