"""Ordinary data is stored exactly, and secrets are found where people put them."""

import json

import pytest

from rote_jupyter.govern.names import command_secrets, is_credential_name, masked

from .leaks import found_in

SECRET = "Zq81mXv0pLw7Tt4Kc9Rb"


@pytest.mark.parametrize(
    "body",
    [
        {"errors": {"password": "is too short (minimum is 8 characters)", "api_key": "must be given"}},
        {"labels": {"password": "Password", "apiKey": "API key"}},
        {"password": "********", "private_key": "false", "client_secret": "[REDACTED]"},
        {"token": "internationalization", "secret": "projects/shop/secrets/database"},
        {"@odata.nextLink": "/users?$skiptoken=RFNwdAIAAQAAAD8x123", "b": "?start_token=abc123abc123abc123"},
        {"zone": "America/New_York", "mail": "ann@example.com", "id": "5d41402a-bc4b-2a76-b971-9d911017c592"},
        {"chain": "ethereum"},
        {"apiKey": "patent_grants", "apiUrl": "/patent_grants/v1"},
    ],
)
def test_a_body_with_no_secret_is_exact(server, session, body):
    session.set(token="ethereum")
    for cookie in ("tz=America/New_York", "user=ann@example.com", "u=5d41402a-bc4b-2a76-b971-9d911017c592"):
        server.answer = lambda seen, cookie=cookie: (200, body, {"Set-Cookie": cookie})
        unit = session.request("GET", server.url)
        assert unit.content == json.dumps(body).encode()
        assert cookie not in str(unit.entry.headers)


@pytest.mark.parametrize("value", ["correct horse battery staple", "hunter2", f"this is {SECRET}"])
def test_a_password_in_a_response_is_still_hidden(server, session, value):
    server.answer = lambda seen: {"password": value}
    assert session.request("GET", server.url)["password"].startswith("~redacted.")


@pytest.mark.parametrize("name", ["PAGERDUTY_TOKEN", "NEXTAUTH_SECRET", "MAXMIND_API_KEY", "LAUNCHPAD_TOKEN"])
def test_a_vendors_name_is_not_taken_for_paging(name):
    assert is_credential_name(name)


@pytest.mark.parametrize(
    "line", ["GET {url}/x?key={secret}", "set k={secret}", "GET {url} -H 'X-K: {secret}'"]
)
@pytest.mark.parametrize(
    ("name", "form"), [("MAPS_API_KEY", "{}"), ("MAPS_KEY", "{}"), ("DATABASE_URL", "postgres://me:{}@db/x")]
)
def test_a_secret_that_the_shell_filled_in_is_known_by_its_value(
    rote, server, home, monkeypatch, line, name, form
):
    monkeypatch.setenv(name, form.format(SECRET))
    rote(line.format(url=server.url, secret=SECRET))
    assert all(SECRET in f"{seen.target}{seen.headers}" for seen in server.seen)
    assert not found_in(home, SECRET)


@pytest.mark.parametrize(
    "words",
    [
        "-H 'Authorization: Bearer {}'",
        "-H X-Api-Key:{}",
        "--password {}",
        "--api-token={}",
        "-u me:{}",
        "postgres://me:{}@db/x",
        "'http://h/x?a=1&api_key={}&b=2'",
        "'curl -s -H \"Authorization: token {}\" x'",
    ],
)
def test_a_secret_on_a_programs_command_line_reaches_the_program_alone(rote, home, words):
    unit = rote(f"""proc run -- sh -c 'echo "$@" > given; echo "$@"' sh {words.format(SECRET)}""")
    assert SECRET in (home.parent / "cwd/given").read_text()
    assert unit.ok and not found_in(home, SECRET)


def test_other_words_of_a_command_line_are_no_secrets():
    line = (
        "x --password-stdin registry.example1 --key 2027-01-02.csv -u 1000:1000 --token $TOKEN_1 --secret db"
    )
    assert not list(command_secrets(line.split()))


def test_a_variable_set_from_the_environment_lasts_with_no_vault(rote, cli, server, home, monkeypatch):
    monkeypatch.setenv("MAPS_API_KEY", SECRET)
    rote(f"set key={SECRET}")
    cli("GET", server.url, "key=$key", "--workspace", "test")
    assert server.seen[0].query == {"key": SECRET} and not found_in(home, SECRET)


@pytest.mark.parametrize(
    "cell",
    [
        "token = '{0}'  # was {0}",
        'os.environ["SHOP_TOKEN"] = "{0}"',
        "get(headers={{'Authorization': 'Bearer {0}'}}, token=self.token_of_2027)",
        "r = %rote GET http://h/x?api_key={0}",
    ],
)
def test_a_cells_text_is_masked_for_an_index(cell):
    assert masked(cell.format(SECRET)) == cell.format("redacted")
