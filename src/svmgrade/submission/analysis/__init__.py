"""Finds each task in the parsed source, and the statements that it needs."""
