"""Stage 5, for TypeScript: a play, whose body only presents."""

from __future__ import annotations

import msgspec

from ..errors import CrystallizeError
from ..flow import frontmatter
from ..record.values import clip
from .draft import Draft, Source
from .resolve import homes_of, reference_to

MAIN = "main.ts"
_BODY = """
import {{ FlowOutput, loadPresentationContext }} from "__ROTE_PRESENTATION_SDK__";

const ctx = await loadPresentationContext();
const out = new FlowOutput();

// With no out.human(…) or out.summary(…), rote derives both from the result.
out.result({result});
"""


def files(draft: Draft) -> dict[str, bytes]:
    _refuse_python(draft)
    homes = homes_of(draft)
    selections: dict[str, str] = {}

    def value(name: str, source: Source) -> str:
        reference = reference_to(draft, source, homes)
        if reference.path not in (None, "."):
            selections[name] = str(reference)
            return f"ctx.selections[{_quoted(name)}]"
        if source.version.provider in draft.parameters:
            return f"ctx.params[{_quoted(reference.name)}]"
        return f"ctx.requireAvailable({_quoted(reference.name)}).body"

    values = {name: value(name, source) for name, source in draft.results.items()}
    fields = "".join(f"  {_key(name)}: {code},\n" for name, code in values.items())
    result = next(iter(values.values())) if len(draft.wishes.targets) == 1 else f"{{\n{fields}}}"
    front = dict(draft.frontmatter)
    metadata = front.pop("metadata") | {"format": "typescript"}
    front |= ({"selections": selections} if selections else {}) | {"metadata": metadata}
    source = "#!/usr/bin/env -S rote play run\n" + frontmatter.block(front, play=True)
    return {MAIN: (source + _BODY.format(result=result)).encode()}


def _refuse_python(draft: Draft) -> None:
    code = [one for group in draft.groups if not group.declarative for one in group.statements]
    code += [one for one, parameter in draft.parameters.items() if parameter.default_function]
    code += [
        source.version.provider
        for source in draft.results.values()
        if source.version.provider in draft.hoisted
    ]
    if code:
        lines = "".join(f"\n  {one.where}: {clip(' '.join(one.text.split()), 80)}" for one in code[:5])
        raise CrystallizeError(
            f"This flow needs Python, which a TypeScript play cannot hold:{lines}\n"
            "Use --lang py, or a --target that calls alone produce.",
            code="needs_python",
        )


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()


def _key(name: str) -> str:
    """Spelled plainly, `__proto__` would set the object's prototype."""
    return name if name.isidentifier() and name != "__proto__" else f"[{_quoted(name)}]"
