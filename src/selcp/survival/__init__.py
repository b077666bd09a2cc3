"""Censored follow-up: Kaplan-Meier, Cox regression and censoring weights."""
