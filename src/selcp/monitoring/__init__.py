"""A model in service: drift, the check on later patients, and recalibration."""
