"""Makes the stubs and the notebook from the reference."""
