"""The mathematics behind the checks: problems, certificates, diagnoses and pictures."""
