# Snakemake applies this to every run, so that the same command finishes a run that was killed.
rerun-incomplete: true
# selcp holds its own lock on results/, which a killed run cannot leave behind.
nolock: true
# The default scheduler starts a solver for each decision, and these jobs are all alike.
scheduler: greedy
