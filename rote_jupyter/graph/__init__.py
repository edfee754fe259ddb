"""One provenance-tagged graph over code, decisions, notebooks, flows and the operations that they use."""
