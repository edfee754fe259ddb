import json
import os
import pty
import subprocess

import keyring
import pytest
from jupyter_client.manager import start_new_kernel
from keyring.backend import KeyringBackend

from rote_jupyter.govern import prompt, secrets, vault

from .helpers import ROTE, in_notebook, install, refused
from .leaks import found_in

VALUE = "vault-value-0123456789"


@pytest.fixture
def store(rote, monkeypatch):
    """`vault set`, with `value` typed at its prompt."""

    def run(line, value=VALUE):
        with monkeypatch.context() as patch:
            patch.setattr(prompt, "masked", lambda *_, **__: value)
            return rote(f"vault set {line}")

    return run


@pytest.fixture
def restart(monkeypatch):
    """Forgets the key, as a new process would."""
    return lambda: monkeypatch.setattr(vault, "_vaults", {})


def test_the_vault_comes_before_the_environment_and_is_private(
    cli, passphrase, home, server, tmp_path, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", "from-the-environment")
    install(tmp_path, server.url, "SHOP_TOKEN")
    cli("vault", "set", "SHOP_TOKEN", "--stdin", input=f"\ufeff{VALUE}\r\n")
    cli("call", "shop", "items/list")
    assert server.seen[0].headers["Authorization"] == f"Bearer {VALUE}"
    assert not found_in(home, VALUE)
    assert not [path for path in [home / "vault", *(home / "vault").iterdir()] if path.stat().st_mode & 0o077]


def test_ls_and_rm(rote, store, passphrase, monkeypatch):
    store("A"), store("B")
    assert [row["name"] for row in rote("vault ls")] == ["A", "B"] and VALUE not in repr(rote("vault ls"))
    rote("vault rm A")
    monkeypatch.setenv("A", "fallback")
    assert (secrets.lookup("A"), secrets.lookup("B")) == ("fallback", VALUE)
    refused("not_found", rote, "vault rm A")


@pytest.mark.parametrize("line", [f"A {VALUE}", f"A={VALUE}"])
def test_a_secret_typed_into_the_command_is_refused_and_not_repeated(rote, passphrase, line):
    assert VALUE not in str(refused("usage", rote, f"vault set {line}"))


def test_a_locked_or_damaged_vault_leaves_the_environment_alone(
    rote, store, passphrase, restart, monkeypatch, home
):
    store("BOTH"), store("ONLY"), restart()
    monkeypatch.delenv("ROTE_VAULT_PASSPHRASE")
    assert "ROTE_VAULT_PASSPHRASE" in str(refused("vault_locked", secrets.lookup, "ONLY"))
    monkeypatch.setattr(prompt, "masked", lambda _: pytest.fail("it prompted"))
    monkeypatch.setenv("BOTH", "plain"), monkeypatch.setenv("OTHER", "plain")
    assert [secrets.lookup(name) for name in ("BOTH", "OTHER", "NONE")] == ["plain", "plain", None]
    assert [row["name"] for row in rote("vault ls")] == ["BOTH", "ONLY"]
    (home / "vault/vault.json").write_text("{")
    assert secrets.lookup("BOTH") == "plain"
    refused("vault_damaged", store, "NEW")
    assert (home / "vault/vault.json").read_text() == "{"


@pytest.mark.parametrize("change", ["passphrase", "names", "data"])
def test_a_wrong_passphrase_or_a_changed_file_is_refused(
    store, passphrase, restart, monkeypatch, home, change
):
    store("A"), restart()
    path = home / "vault/vault.json"
    box = json.loads(path.read_text())
    assert box["key"]["function"] == "argon2id"
    if change == "passphrase":
        monkeypatch.setenv("ROTE_VAULT_PASSPHRASE", "wrong")
    else:
        box[change] = ["A", "B"] if change == "names" else box["data"][4:8] + box["data"][4:]
    path.write_text(json.dumps(box))
    refused("vault_wrong_key", secrets.lookup, "A")
    refused("vault_wrong_key", store, "B")
    assert json.loads(path.read_text()) == box


class Memory(KeyringBackend):
    priority = 0
    kept = {}

    def set_password(self, service, username, password):
        self.kept[service, username] = password

    def get_password(self, service, username):
        return self.kept.get((service, username))


def test_the_key_lives_in_the_keyring_when_there_is_one(store, restart, monkeypatch, home):
    monkeypatch.setattr(keyring.core, "_keyring_backend", Memory())
    store("A"), restart()
    assert secrets.lookup("A") == VALUE
    assert not found_in(home, Memory.kept.popitem()[1])
    restart()
    assert "keyring" in str(refused("vault_locked", secrets.lookup, "A"))


def test_export_and_import_move_secrets_between_homes(rote, store, passphrase, cli, tmp_path, monkeypatch):
    store("A --origin api.example.test"), store("B")
    cli("vault", "export", "moved.json", "--stdin", input="for the trip\n")
    refused("usage", rote, "vault export moved.json")
    refused("usage", rote, "vault export . --yes")
    assert not found_in(tmp_path / "cwd", VALUE)
    monkeypatch.setenv("ROTE_HOME", str(tmp_path / "second"))
    store("B", "my-own-value")
    refused("vault_wrong_key", rote, "vault import moved.json")
    assert cli("vault", "import", "moved.json", "--stdin", "--json", input="for the trip").json["kept"] == [
        "B"
    ]
    assert (secrets.lookup("A"), secrets.lookup("B")) == (VALUE, "my-own-value")
    assert rote("vault ls")[0]["origins"] == ["https://api.example.test"]


def test_a_bound_secret_goes_to_its_origin_alone(rote, store, passphrase, server, session, tmp_path):
    store(f"SHOP_TOKEN --origin {server.url}")
    install(tmp_path, server.url, "SHOP_TOKEN")
    rote("call shop items/list")
    elsewhere = server.url.replace("127.0.0.1", "localhost")
    install(tmp_path, elsewhere, "SHOP_TOKEN")
    refused("credential", rote, "call shop items/list")
    refused("credential", session.request, "GET", elsewhere, params={"q": secrets.require("SHOP_TOKEN")})
    assert len(server.seen) == 1


def test_a_terminal_prompts_without_echo(monkeypatch):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [*ROTE, "vault", "set", "A"], stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    screen = b""
    for question, answer in [
        (b"A: ", VALUE),
        (b"vault: ", "my phrase"),
        (b"again: ", "my phrase"),
        (b"Stored", ""),
    ]:
        while question not in screen:
            screen += os.read(ours, 1000)
        os.write(ours, answer.encode() + b"\n")
    assert process.wait() == 0 and VALUE.encode() not in screen and b"my phrase" not in screen
    os.close(ours), os.close(theirs)
    monkeypatch.setenv("ROTE_VAULT_PASSPHRASE", "my phrase")
    assert secrets.lookup("A") == VALUE


def test_a_kernel_prompts_masked_once_for_a_whole_batch(store, passphrase, monkeypatch, server, tmp_path):
    store("SHOP_TOKEN")
    install(tmp_path, server.url, "SHOP_TOKEN")
    answers, asked = [os.environ["ROTE_VAULT_PASSPHRASE"], "typed-in-a-kernel"], []
    monkeypatch.delenv("ROTE_VAULT_PASSPHRASE")
    manager, client = start_new_kernel()

    def answer(message):
        asked.append(message["content"]["password"])
        client.input(answers.pop(0))

    try:
        for code in (
            "%load_ext rote_jupyter",
            "%rote call shop search q=$item --each [1,2,3]",
            "%rote vault set B",
        ):
            reply = client.execute_interactive(code, allow_stdin=True, stdin_hook=answer, timeout=60)
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels(), manager.shutdown_kernel(now=True)
    assert asked == [True, True] and len(server.seen) == 3 and secrets.lookup("B") == "typed-in-a-kernel"


def test_nothing_waits_for_input_under_nbclient(store, passphrase, monkeypatch, server):
    store("A")
    monkeypatch.delenv("ROTE_VAULT_PASSPHRASE")
    cells = [
        "%rote vault set B",
        "import rote_jupyter; rote_jupyter.secret('A')",
        f"%rote POST {server.url} '{{}}'",
    ]
    errors = [cell.outputs[-1].ename for cell in in_notebook(*cells).cells[1:]]
    assert errors == ["CredentialError", "Locked", "ConfirmationRequired"] and not server.seen
