"""Entry points for grading on a platform. Each is run as `python -I -m svmgrade.hosted.NAME`."""
