"""The problems, their optima under each convention, and what a wrong answer means."""
