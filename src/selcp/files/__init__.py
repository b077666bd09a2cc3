"""Writing and opening our own files: atomically, privately, and with a manifest."""
