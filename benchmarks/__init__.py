"""Speed beside our peers. Run `python -m benchmarks`."""
