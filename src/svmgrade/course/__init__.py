"""What is asked of the students: stages, tasks, points and limits."""
