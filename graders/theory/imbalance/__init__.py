"""Helpers for the checks of the elective stage `imbalance`."""
