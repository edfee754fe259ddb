"""Dataflow through plain Python."""
