"""Helpers for the checks of the six core stages."""
