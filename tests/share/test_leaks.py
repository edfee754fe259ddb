import base64

import pytest

from rote_jupyter.errors import RoteError
from rote_jupyter.govern.vault import Item, vault
from rote_jupyter.share.leaks import refuse_secrets
from rote_jupyter.share.release import File, Package, Refused
from tests.share.helpers import SPEC, git

NOISE = "Zq8" * 12
OURS = "plain-looking-value"


def scan(name, text, encoding="utf-8", kind="flow"):
    refuse_secrets([Package(kind, "x", {name: File(text.encode(encoding))}, "", {})], (), ())


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("main.py", f"x = 'ghp_{NOISE}'"),
        ("main.py", "password = 'hunter2'"),
        ("main.py", "get(url, auth=('me', 'hunter2'))"),
        ("main.py", f"os.getenv('API_TOKEN', '{NOISE}')"),
        ("main.ts", f"const apiKey = `{NOISE}`;"),
        ("main.ts", f" * headers: {{Authorization: Bearer {NOISE}}}"),
        ("main.ts", f" *   X-Api-Key: {NOISE}"),
        ("main.ts", f" *   url: http://127.0.0.1/?access_token={NOISE}"),
        ("resources/a.sh", f"tool --password {NOISE}"),
        ("resources/a.txt", "postgres://me:hunter2@127.0.0.1/db"),
        ("resources/a.txt", "AKIA" + "Q7" * 8),
        ("resources/a.json", f'{{"k": "-----BEGIN RSA PRIVATE KEY-----\\n{NOISE}"}}'),
    ],
)
def test_what_looks_like_a_secret_is_found_and_not_shown(name, text):
    with pytest.raises(Refused, match=f"{name} line 2") as caught:
        scan(name, f"\n{text}\n")
    assert NOISE not in str(caught.value.to_json()) and "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "token = rote.secret('GITHUB_TOKEN')",
        "token_env = 'GITHUB_TOKEN'",
        "# api_key: $api_key, Authorization: 'Bearer $token', password: '@login{.password}'",
        "page_token = 'abcdef1234567890'",
        "headers = {'Authorization': f'Bearer {token}'}",
        "url = f'postgres://{user}:{password}@127.0.0.1/db'",
        "access_token = response_2.access_token",
        "# fingerprint: mcp_39f1c0ffee39f1c0ffee39f1c0ff, secret: true",
    ],
)
def test_naming_a_secret_is_not_holding_one(text):
    scan("main.py", text)


def test_the_users_own_secrets_are_found_in_any_form(monkeypatch):
    monkeypatch.setenv("ROTE_VAULT_PASSPHRASE", "correct horse battery")
    monkeypatch.setenv("SOME_API_KEY", "from-the-environment")
    with vault().changing() as items:
        items["MAIL"] = Item(OURS)
    forms = [(OURS, "utf-16"), (base64.b64encode(f"me:{OURS}".encode()).decode(), "utf-8")]
    for text, encoding in forms:
        with pytest.raises(Refused, match="the value of MAIL"):
            scan("resources/a", text, encoding)
    with pytest.raises(Refused, match="the value of SOME_API_KEY"):
        scan("spec.json", '{"example": "from-the-environment"}', kind="adapter")


def test_a_push_with_a_secret_leaves_nothing_behind(ana, remote, monkeypatch):
    monkeypatch.setenv("PETS_PASS", OURS)
    ana.adapter("http://127.0.0.1:1", "--token-env PETS_PASS", SPEC | {"x-note": OURS})
    ana.flow("ana/report", steps={"a": {"endpoint": "adapter/pets", "method": "listPets"}})
    with pytest.raises(RoteError, match=r"pets/spec\.json line 1: the value of PETS_PASS"):
        ana("registry push report")
    assert git("-C", remote, "count-objects").startswith("0 objects")


def test_a_false_alarm_can_be_dismissed(ana):
    ana.flow("ana/report", body=f"api_key = 'ghp_{NOISE}'")
    with pytest.raises(Refused) as caught:
        ana("registry push report")
    assert ana(f"registry push report --not-secret {caught.value.details['findings'][0]['id']}")["changed"]


def test_a_specs_examples_are_not_secrets():
    scan("spec.json", f'{{"examples": {{"a": "ghp_{NOISE}"}}}}', kind="adapter")
    with pytest.raises(Refused):
        scan("spec.json", f'{{"default": "ghp_{NOISE}"}}', kind="adapter")
