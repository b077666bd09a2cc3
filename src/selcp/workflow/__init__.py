"""What the Snakefile and its scripts need: the plan, staleness and job plumbing."""

import gc

# A job imports this first, and then its libraries. They leave no garbage, and searching them for
# it would take a tenth of the job's time. `job.running` puts the threshold back.
gc.set_threshold(500_000)
