"""What a job asks a cluster for. Each retry asks for more."""

from typing import Any

# The cost of a megabyte of input, with several times the room that the benchmark shows is needed.
BASE_MEMORY_MB, MEMORY_PER_INPUT_MB = 1000, 25
BASE_MINUTES, MINUTES_PER_INPUT_MB = 10, 0.1
MINUTES_PER_REPLICATE, MINUTES_PER_REPLICATE_AND_MB = 0.04, 0.01


def memory(wildcards: Any, input: Any, attempt: int) -> int:
    return int(attempt * (BASE_MEMORY_MB + MEMORY_PER_INPUT_MB * input.size_mb))


def minutes(wildcards: Any, input: Any, attempt: int) -> int:
    replicates = int(wildcards.get("stop", 0)) - int(wildcards.get("start", 0))
    each = MINUTES_PER_REPLICATE + MINUTES_PER_REPLICATE_AND_MB * input.size_mb
    return int(attempt * (BASE_MINUTES + MINUTES_PER_INPUT_MB * input.size_mb + replicates * each))
