"""One patient at a time: the form of `selcp serve`, and the calculator that shares it."""
