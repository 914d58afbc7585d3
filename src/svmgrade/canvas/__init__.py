"""Takes submissions from Canvas and gives marks back, through its API."""
