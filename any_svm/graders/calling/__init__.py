"""Finds the SVM in a submission, and writes the lines of Python that call it."""
