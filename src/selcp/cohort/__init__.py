"""From a table to a cohort: columns, ids, exclusions and the split."""
