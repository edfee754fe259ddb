"""Workspaces as Parquet, and SQL over them and over units."""
