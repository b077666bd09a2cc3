"""What the Snakefile and its scripts need: the plan, staleness and job plumbing."""
