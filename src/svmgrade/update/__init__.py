"""Brings a student's copy of a release up to date: `python -m svmgrade.update SOURCE`."""
