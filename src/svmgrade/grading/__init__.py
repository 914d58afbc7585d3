"""Takes one submission through the checks, with pytest, and builds its result."""
