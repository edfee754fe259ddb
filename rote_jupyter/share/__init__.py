"""Finding flows again, and passing them and their adapters to other people."""
