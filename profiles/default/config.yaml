# Snakemake applies this to every run, so that the same command finishes a run that was killed.
rerun-incomplete: true
# selcp holds its own lock on results/, which a killed run cannot leave behind.
nolock: true
