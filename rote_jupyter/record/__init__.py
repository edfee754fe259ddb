"""Workspaces, their units, and ways to read them."""
