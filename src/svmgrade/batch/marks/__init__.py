"""Turns the score from the checks into the final mark."""
