"""Talking to MCP servers. `transports`, `connection` and `calls` import the SDK, which is slow to load."""
