"""Child processes: running one, and making sure that none outlives its reason."""
