"""Written questions: the answers in each submission, and the marks that people give them."""
