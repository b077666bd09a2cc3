"""The kinds of answer, sets and intervals: how each is made, and how it is tallied."""
