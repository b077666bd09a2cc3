"""`selcp.fit` and `selcp.load`, and the saved model that they return."""
