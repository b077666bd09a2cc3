"""From a cohort to a Model, and a Model to and from its folder."""
