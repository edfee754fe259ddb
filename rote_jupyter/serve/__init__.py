"""The faces for programs: an OpenAI-compatible chat endpoint, and an MCP server."""
