"""Following one statement's code, without running it, to see which names it reads, binds and changes.

`interpreter` holds the state. `statements`, `expressions` and `definitions` walk the syntax; `calls` decides
what a call does, with `libraries`, `builtin` and `outside` for code that the notebook did not write.
"""
