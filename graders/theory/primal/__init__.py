"""Helpers for the checks of the elective stage `primal`."""
