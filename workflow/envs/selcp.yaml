# Holds no Python, so that under --sdm conda, too, jobs run in the environment that selcp is
# installed in. pyproject.toml lists the dependencies; `snakemake --lint` wants this file.
channels:
  - conda-forge
dependencies: []
