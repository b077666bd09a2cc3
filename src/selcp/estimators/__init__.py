"""scikit-learn's face on the one Model."""
