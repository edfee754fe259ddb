import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell

from rote_jupyter import demo


@pytest.fixture
def complete(server):
    """Gives the lines that Tab offers, in a real shell that has made one call."""
    shell = InteractiveShell.instance()
    server.answer = lambda _: {"id": 1, "items": [{"name": "a"}, {"nick": "b"}], "a b": {"c": 1}}
    shell.run_cell("%load_ext rote_jupyter").raise_error()
    shell.run_cell(f"%rote adapter new bikes {demo.Demo('').spec} --base-url {server.url}").raise_error()
    shell.run_cell("city = 'frostmere'\ninfo = %rote call bikes cities/get city=$city").raise_error()

    def offers(line):
        with provisionalcompleter():
            return [
                line[: found.start] + found.text for found in shell.Completer.completions(line, len(line))
            ]

    yield offers
    shell.run_line_magic("unload_ext", "rote_jupyter")
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_tab_knows_the_grammar_the_spec_and_the_response(complete):
    for line, endings in {
        "%rote ada": ["pter"],
        "%rote adapter ne": ["w"],
        "x = %rote call b": ["ikes"],
        "%%rote call bikes stations/": ["get", "list"],
        "%rote call bikes stations/list city=a status=open ": ["district=", "page=", "per_page="],
        "%rote call bikes GET /stations/{station_id} ": ["station_id="],
        "%rote call bikes stations/list city=": ["larkhaven", "port-ember", "frostmere"],
        "%rote call bikes stations/list --all": ["-pages"],
        "%rote call bikes stations/list city=$ci": ["ty"],
        "%rote show @i": ["nfo"],
        "%rote call bikes stations/get station_id=@info{.": ["id", "items", '["a b"]'],
        "%rote @info '.items[].n": ["ame", "ick"],
        "%rote @1 .items[1].": ["nick"],
        '%rote @info .["a b"].': ["c"],
    }.items():
        assert complete(line) == [line + ending for ending in endings]


def test_a_wrong_line_and_plain_python_are_left_to_ipython(complete, capsys):
    assert (
        complete("%rote call nowhere zzz")
        == complete("%rote @9 .zzz")
        == complete("%rote nonsense zzz")
        == []
    )
    assert "city.upper" in complete("city.upp")
    assert "Traceback" not in "".join(capsys.readouterr())
