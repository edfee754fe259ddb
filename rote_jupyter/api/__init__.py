"""The Python API, and the session that every command works in."""
