"""`selcp serve`: a form for one patient, and an interface for other programs."""
