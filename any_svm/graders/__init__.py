"""The checks of the course `any-svm`."""
