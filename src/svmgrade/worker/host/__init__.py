"""The judge's side of a worker. Student code runs here only with --in-process."""
