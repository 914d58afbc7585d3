"""Measures the checks on known wrong and right solutions."""
