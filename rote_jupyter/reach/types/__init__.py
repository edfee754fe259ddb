"""A module for each step type that reaches outside; see `reach.base`."""
