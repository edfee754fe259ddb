"""Flows in TypeScript: a play's package and presentation, and the bridge behind the script SDK."""
