"""Study files: their keys, defaults and checks."""
