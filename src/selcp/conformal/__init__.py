"""Arrays in, arrays out: p-values, selection rules, methods, calls and probabilities."""

from selcp.conformal import full as full  # it registers itself
