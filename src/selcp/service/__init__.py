"""A saved model in a clinic."""
