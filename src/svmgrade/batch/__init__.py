"""A whole class: the download in, grades, feedback and a filled gradebook out."""
