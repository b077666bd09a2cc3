"""The model folder, and scoring new patients with it."""
