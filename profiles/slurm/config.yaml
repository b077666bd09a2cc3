# Needs the slurm extra. Each rule scales its own memory and runtime to its input.
executor: slurm
jobs: 100
local-cores: 2
retries: 2
latency-wait: 60
