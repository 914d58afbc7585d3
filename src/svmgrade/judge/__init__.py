"""A judge is a process that loads the checks once, and then grades many submissions."""
