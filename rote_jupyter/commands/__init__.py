"""The one grammar behind the magics and the command line; a file per area."""
