"""An autograding engine. It knows no SVMs: the mathematics is in the course."""

__version__ = "0.1.1"
