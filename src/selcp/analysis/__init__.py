"""The steps from a cohort to its answers, shared by runs, replicates and saved models."""
