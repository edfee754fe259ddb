"""Python and process steps on a Dask cluster. Scheduling, API calls, secrets and records stay on the driver."""
