import re

import pytest

from rote_jupyter.commands import guidance
from rote_jupyter.commands.grammar import all_commands, parse
from rote_jupyter.commands.words import split
from rote_jupyter.errors import NotFound

GRAMMAR = """query stdin lines browser http session iteration batch display control export flow composition inject
workspace model debug install powerpack registry deno"""
GUIDANCE = "agent script adapters browser typescript inference vault headless analytics powerpack writeguard"


def test_every_topic_answers_with_the_commands_own_words(rote):
    for name in GRAMMAR.split():
        shown = repr(rote(f"man {name}"))
        assert all(one.help in shown for one in guidance.topic(name).commands)
    for name in [*GUIDANCE.split(), "agent essential"]:
        assert rote(f"guidance {name}")["commands"]
    assert "crystallize" in repr(rote("how"))


def test_a_command_is_a_topic_and_a_typo_gets_a_hint(rote):
    assert [one["name"] for one in rote("grammar graph path")["commands"]] == ["graph path"]
    with pytest.raises(NotFound, match="Did you mean vault"):
        rote("guidance valut")


@pytest.mark.parametrize("topic", guidance.topics(), ids=lambda topic: topic.names[0])
def test_the_prose_names_only_real_commands_and_options(topic):
    known = all_commands()
    for group in topic.groups:
        assert any(f"{one.name} ".startswith(f"{group} ") for one in known), group
    for inline, block in re.findall(r"`rote ([^`…]+)`|(?m:^    rote (.+))", topic.prose):
        parse(split(inline or block))
    options = {name for one in known for name in one.options} | {"json", "yes", "workspace"}
    assert set(re.findall(r"--([a-z][a-z-]+)", topic.prose)) <= options


def test_the_recipes_work(rote, server):
    rote("proc run -- printf 'a\\nb'")
    assert rote(re.search(r"rote (@1 .*)", guidance.topic("lines").prose)[1]).values == ["a", "b"]
    server.answer = lambda _: {"items": [{"id": 7, "state": "open"}]}
    rote(f"GET {server.url} --as orders")
    rote(f"GET {server.url} 'id=@item{{.id}}' --each '@orders{{.items}}'")
    assert server.seen[-1].query == {"id": "7"}
