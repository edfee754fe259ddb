"""Running flows: scheduling, resuming and presenting. `start.run_flow` is the way in."""
