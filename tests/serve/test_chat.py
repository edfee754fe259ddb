"""The official OpenAI client, against the real server, with a scripted model behind it."""

import json
import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack

import httpx
import openai
import pytest
import uvicorn

from rote_jupyter.commands.graph import called_by
from rote_jupyter.errors import RoteError, UsageError
from rote_jupyter.graph.projects import Projects
from rote_jupyter.serve.chat import application
from tests.graph.repos import Repo
from tests.support import Server

QUESTION = [{"role": "user", "content": "What is the provenance model?"}]
OWN_TOOL = {"type": "function", "function": {"name": "search", "parameters": {"type": "object"}}}


def call(name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"tool_calls": [{"id": "c1", "type": "function", "function": {"name": name, "arguments": text}}]}


class Model(Server):
    """Gives `script[n]` once it has been sent n tool results."""

    def __init__(self):
        super().__init__(self.reply)
        self.script = [
            call("search", {"query": "provenance"}),
            {"content": "It is\u2028adr:0006, and adr:0099."},
        ]

    @property
    def results(self):
        return [m["content"] for m in self.seen[-1].json["messages"] if m["role"] == "tool"]

    def reply(self, seen):
        if seen.path == "/v1/models":
            return {"data": [{"id": "org/qwen3-8b"}]}
        message = self.script[min(len(self.results), len(self.script) - 1)]
        reason = "tool_calls" if "tool_calls" in message else "stop"
        head = {"id": "x", "created": 1, "model": seen.json["model"]}
        usage = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5}
        if not seen.json.get("stream"):
            choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": reason}
            return head | {"object": "chat.completion", "choices": [choice], "usage": usage}
        deltas = [
            {"role": "assistant"},
            *({"content": word} for word in re.findall(r"[^ ]+ ?", message.get("content", ""))),
        ]
        for one in message.get("tool_calls", ()):
            deltas.append(
                {"tool_calls": [one | {"index": 0, "function": one["function"] | {"arguments": ""}}]}
            )
            deltas += [
                {"tool_calls": [{"index": 0, "function": {"arguments": c}}]}
                for c in one["function"]["arguments"]
            ]
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        chunks += [
            {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
            {"choices": [], "usage": usage},
        ]
        head["object"] = "chat.completion.chunk"
        events = "".join(f"data: {json.dumps(head | chunk, ensure_ascii=False)}\n\n" for chunk in chunks)
        return 200, f"{events}data: [DONE]\n\n".encode(), {"Content-Type": "text/event-stream"}


@pytest.fixture
def model(shop):
    with Model() as running:
        shop.write({"rote.toml": f'[models]\nurl = "{running.url}"\ngenerative = "qwen3-8b"\n'})
        yield running


@pytest.fixture
def serve(shop):
    def start(token=None, roots=()):
        app = application(Projects(shop.root, called_by, roots), token)
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none"))
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(setattr, server, "should_exit", True)
        return cleanup.enter_context(openai.OpenAI(base_url=url, api_key=token or "none", max_retries=0))

    with ExitStack() as cleanup:
        yield start


def test_the_command_answers_from_the_graph_and_cites_only_what_it_read(model):
    command = [sys.executable, "-m", "rote_jupyter", "serve", "--addr", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            client = openai.OpenAI(base_url=process.stderr.readline().split()[-1], api_key="none")
            answer = client.chat.completions.create(model="other", messages=QUESTION, seed=7, stop=["x"])
            assert [one.id for one in client.models.list()] == [client.models.retrieve("org/qwen3-8b").id]
        finally:
            process.terminate()
    assert answer.choices[0].message.content.endswith("adr:0099.\n\nSources: adr:0006")
    assert (answer.rote["sources"], answer.usage.total_tokens) == (["adr:0006"], 10)
    sent = model.seen[1].json
    assert (model.seen[0].json["tool_choice"], sent["tool_choice"]) == ("required", "auto")
    assert (sent["model"], sent["seed"], sent["stop"]) == ("other", 7, ["x"])
    assert "Every order says where it came from" in sent["messages"][-1]["content"]


def test_an_answer_streams_in_pieces(model, serve):
    client = serve()
    options = {"stream_options": {"include_usage": True}}
    with client.chat.completions.stream(model="m", messages=QUESTION, **options) as stream:
        pieces = [event.delta for event in stream if event.type == "content.delta"]
        whole = stream.get_final_completion()
    assert len(pieces) > 3
    assert (
        whole.choices[0].message.content
        == client.chat.completions.create(model="m", messages=QUESTION).choices[0].message.content
    )
    assert (whole.choices[0].finish_reason, whole.usage.total_tokens) == ("stop", 10)


def test_a_clients_tool_is_returned_and_never_run_even_if_it_has_our_name(model, serve):
    completions = serve().chat.completions
    whole = completions.create(model="m", messages=QUESTION, tools=[OWN_TOOL])
    with completions.stream(model="m", messages=QUESTION, tools=[OWN_TOOL]) as stream:
        streamed = stream.get_final_completion()
    for choice in (whole.choices[0], streamed.choices[0]):
        assert choice.finish_reason == "tool_calls"
        assert choice.message.tool_calls[0].function.arguments == '{"query": "provenance"}'
    assert [(seen.json["tools"], seen.json["messages"]) for seen in model.seen] == [
        ([OWN_TOOL], QUESTION)
    ] * 2
    after = [*QUESTION, whole.choices[0].message, {"role": "tool", "tool_call_id": "c1", "content": "mine"}]
    assert (
        "Sources"
        not in completions.create(model="m", messages=after, tools=[OWN_TOOL]).choices[0].message.content
    )


def test_a_models_mistakes_go_back_to_it(model, rote):
    model.script = [
        call("search", "{oops"),
        call("call", {}),
        call("context", {"id": 6}),
        call("context", {"key": 6}),
    ]
    model.script.append({"content": "Orders say where they came from."})
    answer = rote("ask what is decided?")
    assert [result[:6] for result in model.results] == ["Error:", "Error:", "Error:", "adr:00"]
    assert answer["sources"][0] == "adr:0006"
    assert answer["model"] == "qwen3-8b"


def test_the_loop_and_each_result_are_bounded(model, serve, shop):
    shop.write({"many.py": "# TODO: one more\n" * 1000})
    model.script = [call("debt", {})]
    assert serve().chat.completions.create(model="m", messages=QUESTION).choices[0].finish_reason == "length"
    assert (len(model.seen), model.seen[-1].json["tool_choice"]) == (11, "none")
    assert len(model.results[0]) < 4100
    assert model.results[0].endswith("more lines were cut.")


def test_a_model_that_will_not_look_is_shown_a_search(model, serve, rote):
    model.script = [{"content": "From memory."}, {"content": "See adr:0006."}]
    chunks = serve().chat.completions.create(model="m", messages=QUESTION, stream=True)
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        == "See adr:0006.\n\nSources: adr:0006"
    )
    assert "does not come from the graph" in repr(rote("ask zzzz"))


def test_a_workspace_opens_each_project_on_demand(model, serve, tmp_path):
    alpha, beta = (
        Repo(tmp_path / "code" / name, {"a.py": f"def {name}_auth(): ..."}) for name in ("alpha", "beta")
    )
    model.script = [call("list_projects", {}), call("search", {"query": "auth"})]
    model.script += [call("search", {"query": "auth", "project": name}) for name in ("../cwd", "beta")]
    model.script.append({"content": "There."})
    answer = serve(roots=[str(tmp_path / "code")]).chat.completions.create(model="m", messages=QUESTION)
    assert [result[:11] for result in model.results] == [
        "alpha\nbeta",
        "Error: Say ",
        "Error: Ther",
        "sym:python:",
    ]
    assert answer.rote["sources"] == ["sym:python:a.py#beta_auth"]
    assert [(one.root / ".git/rote").exists() for one in (alpha, beta)] == [False, True]


def test_with_no_model_server_the_error_says_how_to_start_one(shop, serve, rote):
    with pytest.raises(RoteError, match="ollama serve"):
        rote("ask why")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        shop.write({"rote.toml": f'[models]\nurl = "http://127.0.0.1:{unheard.getsockname()[1]}"\n'})
        with pytest.raises(openai.InternalServerError, match=r"(?s)No model server answers.*llama-server"):
            serve().chat.completions.create(model="m", messages=QUESTION, stream=True)


def test_a_repositorys_settings_can_neither_send_code_away_nor_get_the_key(model, shop, rote, monkeypatch):
    monkeypatch.setenv("ROTE_MODEL_KEY", "secret-key")
    rote("ask why")
    assert "Authorization" not in model.seen[0].headers
    monkeypatch.setattr("rote_jupyter.graph.models.is_loopback", lambda host: False)
    with pytest.raises(UsageError, match="would be sent your code"):
        rote("ask why")


def test_web_pages_and_bad_requests_are_refused(model, serve):
    url = f"{serve().base_url}chat/completions"
    body = {"messages": QUESTION}
    with httpx.Client() as client:
        for headers in ({"Host": "evil.example"}, {"Origin": "https://evil.example"}, {"Origin": "null"}):
            assert client.post(url, json=body, headers=headers).status_code == 403
        for content in ("{", "[]", '{"messages": []}', '{"messages": [1]}', json.dumps(body | {"n": 2})):
            response = client.post(url, content=content)
            assert (response.status_code, response.json()["error"]["type"]) == (400, "invalid_request_error")
        assert not model.seen
        model.answer = lambda _: (404, {"error": {"message": "no such model"}})
        response = client.post(url, json=body)
    assert response.status_code == 404
    assert "no such model" in response.json()["error"]["message"]


def test_another_address_needs_a_token(model, serve, monkeypatch):
    from rote_jupyter.serve import chat

    with monkeypatch.context() as patch, pytest.raises(UsageError, match="ROTE_SERVE_TOKEN"):
        patch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it must not listen"))
        chat.launch(["--addr", "0.0.0.0:0"])
    client = serve(token="sesame")
    assert client.models.list().data
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    assert "Authorization" not in model.seen[0].headers
