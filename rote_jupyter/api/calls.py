"""Calls from Python, where values are data: only a `Ref` is read as a reference."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..errors import BadReference
from ..record.entry import WHOLE_BODY, Call
from ..record.reference import Ref, Reference, as_template, escape, scan, texts
from ..record.unit import Unit
from ..record.values import as_text, plain
from .failures import explained

if TYPE_CHECKING:
    from ..reach.adapters import Adapter
    from .session import Session


class AdapterHandle:
    """An adapter whose calls are recorded in one workspace."""

    def __init__(self, session: Session, id: str) -> None:
        from ..reach import adapters

        self.session = session
        self.adapter: Adapter = adapters.load(id)

    def probe(self, intent: str, limit: int = 5) -> Any:
        """The tools that best match `intent`, each with its schema."""
        return self.adapter.probe(intent, limit)

    def call(self, tool: str, arguments: Mapping[str, Any] | None = None, **options: Any) -> Unit:
        """Call a tool. `options` are those of `make`."""
        params = arguments if arguments is None or isinstance(arguments, Mapping) else {WHOLE_BODY: arguments}
        fields = {"endpoint": f"adapter/{self.adapter.id}", "method": tool, "params": params or {}}
        return make(self.session, "adapter", fields, **options)


@explained()
def make(
    session: Session,
    kind: str,
    fields: dict[str, Any],
    *,
    name: str | None = None,
    each: Any = None,
    all_pages: bool = False,
    first_page: bool = False,
    nonce: str | None = None,
    again: bool = False,
) -> Unit:
    """The options mean what `--as`, `--each`, `--all-pages`, `--first-page`, `--nonce` and `--again` do."""
    fields = plain(fields)
    for arguments in fields.values():
        if isinstance(arguments, dict) and "_nonce" in arguments:
            nonce = arguments.pop("_nonce")
    _refuse_unmarked_references(session, fields)
    if all_pages or first_page:
        fields["pages"] = "all" if all_pages else "first"
    if isinstance(each, Unit):
        each = each.ref()
    if each is not None and not isinstance(each, Ref):
        each = escape(as_text(plain(list(each) if hasattr(each, "tolist") else each)))
    call = Call(kind, as_template(fields), each and str(each))
    unit = session.perform(call, name=name, nonce=nonce, again=again, from_python=True)
    if unit.notice and unit.entry.writes and unit.entry.guard != "replayed":
        import warnings

        warnings.warn(
            f"{unit.address} was already sent, so it was not sent again; again=True does.", stacklevel=4
        )
    return unit


def _refuse_unmarked_references(session: Session, fields: dict[str, Any]) -> None:
    """Text that is wholly `@3{…}` could be a reference or an API's data, and either guess could do harm."""
    for text in texts(fields):
        if text[:1] == "@" and text[-1:] == "}" and text[1:2].isdecimal() and not isinstance(text, Ref):
            first, *rest = scan(text)
            if not rest and isinstance(first, Reference) and int(first.name) <= len(session):
                raise BadReference(
                    f"In Python, text is sent as it is, yet {text} looks like a reference. For the field, "
                    f"write rote.ref({text!r}); for the text itself, rote.ref({'@' + text!r})."
                )
