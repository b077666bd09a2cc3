"""From a Model and labelled patients to tables: coverage, performance and replicates."""
