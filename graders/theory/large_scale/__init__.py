"""Helpers for the checks of the elective stage `large_scale`."""
