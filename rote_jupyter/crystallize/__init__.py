"""From an exploration to a flow: filter, reify, resolve, fingerprint, generate. `stages.py` runs them."""
