"""`type: adapter.auth.ensure`: fails unless the adapter's credentials are at hand, and renews an OAuth token.

With `on_missing: authorize` or `on_unreadable: reauthorize`, a person at a terminal is asked to put it right.
"""

from __future__ import annotations

import time

import msgspec
from msgspec.structs import replace

from ...errors import CredentialError
from ...executor import Computed, Context, Executor
from ...executor.environment import secret_names
from ...govern import consent, prompt, secrets
from ...govern.vault import Item, vault
from ...reach import adapters
from ...reach.base import check_fields
from ...record.entry import Call
from ...record.scope import Resolver
from ...record.values import as_text

FIELDS = frozenset({"endpoint", "on_missing", "on_expired", "on_unreadable"})


def compute(call: Call, resolver: Resolver, executor: Executor, context: Context) -> Computed:
    check_fields("adapter.auth.ensure", call.fields, FIELDS, ("endpoint",))
    fields = resolver.resolve(call.fields)
    adapter = adapters.load(as_text(fields["endpoint"]))
    if not (context.recording and context.recording.strict):  # a replay sends nothing, so needs no credential
        authorize, reauthorize = fields.get("on_missing") == "authorize", fields.get("on_unreadable")
        ensure(adapter, authorize=authorize, reauthorize=reauthorize == "reauthorize")
    body = {"adapter": adapter.id, "credentials": secret_names(adapter), "ready": True}
    return Computed(body=msgspec.json.encode(body), tool=f"{adapter.id} credentials")


def ensure(adapter: adapters.Adapter, *, authorize: bool = False, reauthorize: bool = False) -> None:
    consent.require_adapter(adapter.path)
    for name in secret_names(adapter):
        missing = authorize and prompt.at_terminal() and not secrets.is_set(name)
        if missing and (value := (prompt.masked(f"{adapter.id} needs {name}") or "").strip()):
            with vault().changing() as items:
                items[name] = Item(value, set_at=time.time())
        try:
            secrets.require(name)
        except CredentialError as error:
            if not (error.code == "oauth_refused" and reauthorize and prompt.at_terminal()):
                raise
            _log_in_again(name)


def _log_in_again(name: str) -> None:
    from ...govern import login

    old = vault().items()[name]
    assert old.login is not None
    new = replace(login.perform(old.login), origins=old.origins)
    with vault().changing() as items:
        items[name] = new
