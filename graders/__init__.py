"""The checks, one file a stage. Run them with `pytest graders`."""
