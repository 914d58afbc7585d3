"""General ways to find out what a wrong answer is. The diagnoses of every stage use them."""
