import subprocess
import webbrowser

import httpx
import pytest

from rote_jupyter import run_flow
from rote_jupyter.govern import prompt
from rote_jupyter.govern.vault import vault

from .authority import SECRET, Authority
from .helpers import ROTE, flow, install, refused
from .leaks import found_in

READ = {"endpoint": "adapter/shop", "method": "items/list"}


@pytest.fixture
def authority(tmp_path, monkeypatch, passphrase, home):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    monkeypatch.setenv("SERVICE_SECRET", SECRET)

    def browser(url):
        back = httpx.get(url, trust_env=False).headers["location"]
        assert httpx.get(back.replace("state=", "state=x"), trust_env=False).status_code == 400
        httpx.get(back, trust_env=False)

    monkeypatch.setattr(webbrowser, "open", browser)
    made = Authority()
    with made.server:
        install(tmp_path, made.url, "SHOP")
        made.login = f"vault login SHOP --issuer {made.url} --scope read --client-id"
        yield made
    assert not [path for secret in [SECRET, *made.issued] for path in found_in(home, secret)]


@pytest.mark.parametrize(
    ("how", "grant"),
    [
        ("app", "authorization_code"),
        ("app --grant device", "device_code"),
        ("service --grant client --client-secret-env SERVICE_SECRET", "client_credentials"),
        ("service --grant client --client-secret-env SERVICE_SECRET --secret-in-body", "client_credentials"),
    ],
)
def test_each_grant_gives_a_token_that_calls_use_and_can_be_repeated(rote, authority, how, grant):
    rote(f"{authority.login} {how}")
    assert rote("call shop items/list").ok and authority.grants == [grant]
    rote("vault login SHOP")
    assert authority.grants == [grant] * 2


def test_a_browser_on_another_machine_is_served_by_pasting(rote, authority, monkeypatch, capsys):
    def paste(question):
        return httpx.get(capsys.readouterr().err.split()[-1], trust_env=False).headers["location"]

    monkeypatch.setattr(prompt, "masked", paste)
    rote(f"{authority.login} app --paste")
    assert rote("call shop items/list").ok


@pytest.mark.parametrize("lifetime", [3600, 200])
def test_16_parallel_steps_refresh_once(rote, authority, lifetime):
    authority.lifetime = 290
    rote(f"{authority.login} app")
    authority.lifetime = lifetime
    own = "import httpx, rote_jupyter as rote\ndef own(): return len(rote.secret('SHOP'))"
    flow({f"read{n}": READ for n in range(16)} | {"own": {"type": "python"}}, own)
    assert run_flow("job").ok
    assert authority.grants == ["authorization_code", "refresh_token"] and not authority.reused


def test_racing_processes_refresh_once_and_the_rotated_token_is_kept(rote, authority):
    authority.lifetime = -10
    rote(f"{authority.login} app")
    authority.lifetime = 3600
    racers = [
        subprocess.Popen([*ROTE, "call", "shop", "items/list"], stdout=subprocess.DEVNULL) for _ in range(4)
    ]
    assert [racer.wait() for racer in racers] == [0] * 4 and len(authority.grants) == 2
    with vault().changing() as items:
        items["SHOP"].login.refresh_at = 1
    assert rote("call shop items/list").ok and len(authority.grants) == 3 and not authority.reused


def test_a_python_steps_refresh_is_not_held_as_a_write(rote, authority):
    authority.lifetime = 100
    rote(f"{authority.login} service --grant client --client-secret-env SERVICE_SECRET")
    flow({"own": {"type": "python"}}, "import httpx, rote_jupyter as rote\ndef own(): rote.secret('SHOP')")
    assert run_flow("job").ok and len(authority.grants) == 2


def test_a_token_that_still_works_is_used_while_the_server_is_down(rote, authority):
    authority.lifetime = 200
    rote(f"{authority.login} app")
    authority.down = True
    assert rote("call shop items/list").ok and rote("call shop items/list").ok
    assert [seen.path for seen in authority.server.seen].count("/token") == 2


def test_refusals_say_what_to_do(rote, authority, monkeypatch):
    authority.lifetime = -10
    rote(f"{authority.login} app")
    authority.refresh.clear()
    assert "rote vault login SHOP" in str(refused("oauth_refused", rote, "call shop items/list"))
    authority.denied = True
    assert "access_denied" in str(refused("oauth_refused", rote, f"{authority.login} app --grant device"))
    monkeypatch.setenv("SERVICE_SECRET", "not-the-secret-1")
    client = f"{authority.login} service --grant client --client-secret-env SERVICE_SECRET"
    assert "invalid_client" in str(refused("oauth_refused", rote, client))
    assert "https" in str(
        refused("usage", rote, "vault login X --client-id a --token-url http://example.test/t")
    )
    refused("usage", rote, "vault login X")
