"""The selcp command."""
