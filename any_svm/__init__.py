"""The built-in course `any-svm`, which grades an SVM of any design."""
