"""Turns files and notebooks into Python source, and parses it."""
