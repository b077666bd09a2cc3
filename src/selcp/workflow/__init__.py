"""What the Snakefile and its scripts need: the plan, staleness and job plumbing."""

from selcp.startup import before_imports

# They import this first, and then their libraries. `open_plan` and `running` come after those.
before_imports()
