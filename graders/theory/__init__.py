"""What the checks stand on: problems, certificates, the bank, diagnoses and pictures."""
