"""Recognises a mistake from what the code returns. One module a stage, loaded on a failure."""
