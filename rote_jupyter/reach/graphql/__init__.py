"""GraphQL: reading a schema, writing a call, and following a connection."""
