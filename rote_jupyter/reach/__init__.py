"""Everything that can be called: spec readers and transports."""
