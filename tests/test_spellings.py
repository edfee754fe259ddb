"""Commands work as rote's and Roteiro's users spell them, in a shell and after `%rote`.

Each shell line is its own process: a fresh one has loaded no command, and so may read a line differently.
"""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from rote_jupyter.commands.grammar import all_commands, parse
from rote_jupyter.commands.results import to_json
from tests.support import ROOT, need

WRAPPED = {"content": [{"text": json.dumps({"items": [{"name": "first"}]})}]}
PACKAGE = {"number": 7, "dist-tags": {"latest": "1.3.0"}, "items": [{"id": 4}]}

RECORDING = [
    ("init my-task --seq", "my-task"),
    ("GET {url}/wrapped", "first"),
    ("GET {url}/package", "1.3.0"),
    ("query @1 '.content[0].text | fromjson | .items[0].name' -r", '["first"]'),
    ("@2 '.items[0].id'", "[4]"),
    ("query schema @2", "dist-tags"),
    ("query @2 '.number' -s pr_number", "[7]"),
    ("proc run echo '@2{{.dist-tags.latest}}' '$pr_number'", "1.3.0 7"),
    ("set_response_tag @3 report", "report"),
    ("ls", "report"),
    ("ps", '"units": 3'),
    ("play pending write my-task", "my-task"),
    ("workspace export my-task", "main.py"),
    ("play pending discard my-task", "my-task"),
    ("play run my-task --output=json", "1.3.0 7"),
    ("play run my-task --resume latest --output=json", "1.3.0 7"),
    ("flow release my-task", "my-task"),
    ("registry push my-task", "my-task@1.0.0"),
    ("registry flow push my-task", "my-task@1.0.0"),
    ("registry flow pull my-task", "my-task@1.0.0"),
    ("how", "crystallize"),
    ("guidance agent essential", "flow search"),
    ("grammar query", "schema"),
    ("man query", "schema"),
]
GRAPH = [
    ("graph init", "SKILL.md"),
    ("graph search 'provenance model'", "adr:0006"),
    ("graph query 'sym:rust:src/store.rs#Store'", "adr:0006"),
    ("graph context 'sym:rust:src/store.rs#sync'", "src/main.rs#main"),
    ("graph path 'file:src/main.rs' 'adr:0006'", "src/store.rs"),
    ("graph query --kind adr", "adr:0006"),
    ("graph debt", "TODO: batch"),
    ("graph review --base main", "SKILL.md"),
]
REPOSITORY = {
    "src/main.rs": "mod store;\nfn main() { store::sync(); }\n",
    "src/store.rs": "pub struct Store;\n// TODO: batch\npub fn sync() {}\n",
    "docs/adr/0006-facts.md": "# The provenance model\n\nStatus: Accepted\n\nSee [[src/store.rs#Store]].\n",
}


@pytest.fixture(params=["shell", "magic"])
def answer(request, cli):
    """Runs a line, and gives its result as JSON text."""
    if request.param == "shell":
        return lambda line: json.dumps(cli(*shlex.split(line), "--json").json)
    notebook = request.getfixturevalue("nb")
    return lambda line: json.dumps(to_json(notebook.run(f"%rote {line}")))


def test_recording_reading_and_sharing(answer, server):
    need("git")
    server.answer = lambda seen: WRAPPED if seen.path == "/wrapped" else PACKAGE
    for line, expected in RECORDING:
        assert expected in answer(line.format(url=server.url)), line


def test_questions_about_a_repository(answer):
    for name, text in REPOSITORY.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    for words in ("init -qb main", "add .", "-c user.name=a -c user.email=a@example.com commit -qm Start"):
        subprocess.run([need("git"), *words.split()], check=True)
    for line, expected in GRAPH:
        assert expected in answer(line), line


def test_every_spelling_is_found_before_any_command_is_loaded():
    script = """
import sys
from rote_jupyter.commands import grammar

kept = set(sys.modules)
for name in sys.argv[1:]:
    grammar._commands.clear()
    for module in [m for m in sys.modules if m.startswith(grammar.__package__) and m not in kept]:
        del sys.modules[module]
    print(grammar.find(name.split())[0].name)
"""
    names = {alias: command.name for command in all_commands() for alias in command.names}
    done = subprocess.run([sys.executable, "-c", script, *names], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == list(names.values())


def test_help_leads_to_every_command(rote):
    overview = rote("help").text
    assert "Other" not in overview and len(overview.splitlines()) < 24
    for command in all_commands():
        assert all(word in overview for word in command.name.split()[:2])
        assert rote(f"{command.name} -h").text == command.help
    for line in ("flow", "flow --help", "play", "help play"):
        assert "flow run" in [row["command"] for row in rote(line)]


def test_a_terminal_shows_what_a_unit_holds(cli, server):
    server.answer = lambda seen: list(range(1000))
    assert cli("GET", server.url).stdout.endswith("`@1 .` prints it all, and `schema @1` its shape.\n")
    assert cli("proc", "run", "echo", "hello").stdout.splitlines()[1:] == ["hello"]
    cli("sql", "select max(value) as most from @1")
    assert cli("show", "@3").stdout.split()[-2:] == ["most", "999"]


def test_an_option_with_no_value_leaves_a_short_option_alone():
    assert parse("crystallize x --drop -o out.py".split()).options["output"] == "out.py"


def test_json_in_a_notebook_is_plain_data(nb):
    assert nb.run("%rote init kept", "%rote workspace ls --json")[0]["name"] == "kept"
    assert type(nb.run("%rote ps --json")) is dict


@pytest.mark.parametrize(("page", "expected"), [("README.md", "rain"), ("docs/concepts.md", "mean_minutes")])
def test_a_page_s_last_shell_example_runs_as_written(nb, page, expected):
    text = (ROOT / page).read_text()
    nb.run(re.findall(r"(?ms)^```python\n(.*?)^```", text)[0])
    script = re.findall(r"(?ms)^```sh\n(.*?)^```", text)[-1]
    fresh = "unset ROTE_DEMO_TOKEN\n" if page == "README.md" else ""
    done = subprocess.run(["bash", "-ec", fresh + script], capture_output=True, text=True)
    assert done.returncode == 0 and expected in done.stdout, done.stdout + done.stderr


def test_a_server_is_launched_after_a_common_option_too(cli):
    assert cli("--json", "serve", "--addr", "nowhere", status=2).json["error"] == "usage"
    assert cli("serve", "-h").stdout.startswith("serve [--addr")
