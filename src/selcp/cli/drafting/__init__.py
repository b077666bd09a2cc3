"""What `selcp init` makes of a table: its outcome, its gaps, its features and its split."""
