"""Arrays in, arrays out: p-values, selection rules, methods, calls and probabilities."""

# These register themselves.
from selcp.conformal import conditions as conditions
from selcp.conformal import full as full
