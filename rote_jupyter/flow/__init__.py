"""The flow model, and its file format."""
