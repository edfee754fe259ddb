"""IPython's syntax, and the one place where `%rote` lines must depart from it."""

from __future__ import annotations


def as_python(cell: str) -> str:
    """A cell's text with its magics spelled as IPython spells them in Python."""
    if "%" not in cell and "!" not in cell and "?" not in cell and not cell[:1].isspace():
        return cell
    from IPython.core.inputtransformer2 import TransformerManager

    manager = TransformerManager()
    manager.cleanup_transforms.append(keep_question_marks)
    return str(manager.transform_cell(cell))


def keep_question_marks(lines: list[str]) -> list[str]:
    """IPython takes a line that ends in `?` for a call for help. After `%rote` it is jq, or a question."""
    if lines and lines[0].startswith("%%") and not lines[0].startswith(("%%time", "%%capture")):
        return [_without_last_mark(lines[0]) if lines[0].startswith("%%rote ") else lines[0], *lines[1:]]
    changed, in_string = [], False
    for line in lines:
        before = line.partition("%rote ")[0].rstrip()
        is_magic = "%rote " in line and not in_string and (not before or before.endswith("="))
        changed.append(_without_last_mark(line) if is_magic else line)
        if not is_magic:
            in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
    return changed


def _without_last_mark(line: str) -> str:
    return (
        f"{line.rstrip()} #\n"
        if "?" in line and "#" not in line and not line.rstrip().endswith("\\")
        else line
    )
