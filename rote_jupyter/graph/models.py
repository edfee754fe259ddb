"""The model server: llama.cpp, Ollama, vLLM or any other that speaks OpenAI's chat API."""

from __future__ import annotations

import ipaddress
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx
import msgspec

from .. import home
from ..errors import RoteError, UsageError
from ..record.values import clip
from . import settings

Json = dict[str, Any]
WAIT_SECONDS = 600
"""Of silence. A model on a CPU can think for minutes before its first word."""
HOW_TO_START = """Start one, and name it in rote.toml. With Ollama, run `ollama pull qwen3:8b` and `ollama serve`:

    [models]
    url = "http://127.0.0.1:11434/v1"
    generative = "qwen3:8b"

With llama.cpp, run `llama-server -m MODEL.gguf --jinja --port 8080`, and give its address as `url`.
`rote graph search`, `context` and `path` need no model."""


class ModelError(RoteError):
    code = "model_server"
    status = 502


class NoModelServer(ModelError):
    code = "no_model_server"
    status = 503


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class ModelServer:
    def __init__(self, root: Path) -> None:
        """A cloned repository's rote.toml is a stranger's file: it can name only this machine, and gets no key."""
        shared, own = settings.read(root).models, settings.read(home.root(), "config.toml").models
        chosen = os.environ.get("ROTE_MODEL_URL") or shared.url or own.url
        trusted = chosen in (os.environ.get("ROTE_MODEL_URL"), own.url)
        self.default = shared.generative or own.generative
        if not chosen:
            raise NoModelServer(f"No model server is named. {HOW_TO_START}")
        try:
            url = httpx.URL(chosen)
            path = urlsplit(chosen).path.strip("/")
        except (httpx.InvalidURL, ValueError):
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise UsageError(
                f"The model server's url is {chosen!r}. It should be like http://127.0.0.1:8080/v1."
            )
        self.local = is_loopback(url.host)
        if not (trusted or self.local):
            raise UsageError(
                f"rote.toml names a model server on {url.host}, which would be sent your code. To allow that, "
                f"put the same url under [models] in {home.root() / 'config.toml'}, or in ROTE_MODEL_URL."
            )
        self.url = chosen.rstrip("/") + ("" if path else "/v1")
        self.shown = str(httpx.URL(self.url).copy_with(username=None, password=None))
        key = os.environ.get("ROTE_MODEL_KEY") if trusted else None
        self.headers = {"Authorization": f"Bearer {key}"} if key else {}

    def models(self) -> list[Json]:
        with self._request("GET", "models") as response:
            listed = self._decoded(response.read()).get("data")
        about = {"object": "model", "created": 0, "owned_by": "local"}
        return [about | one for one in listed or () if isinstance(one, dict) and "id" in one]

    def model(self, asked: str | None) -> str:
        if name := asked or self.default:
            return name
        names = [str(one["id"]) for one in self.models()]
        if len(names) != 1:
            offered = ", ".join(names) or "none"
            raise UsageError(
                f"Name a model, in the request or as `generative` in rote.toml. Installed: {offered}."
            )
        return names[0]

    def complete(self, body: Json) -> Iterator[Json]:
        """The one completion; or, if the server streams, each chunk as it comes."""
        with self._request("POST", "chat/completions", body) as response:
            if "event-stream" not in response.headers.get("content-type", ""):
                yield self._decoded(response.read())
                return
            for line in _lines(response.iter_bytes()):
                if line.startswith(b"data:") and (data := line[5:].strip()) not in (b"", b"[DONE]"):
                    yield self._decoded(data)

    @contextmanager
    def _request(self, method: str, path: str, body: Json | None = None) -> Iterator[httpx.Response]:
        timeout = httpx.Timeout(WAIT_SECONDS, connect=5)
        plain = self.url.startswith("http:")  # building a TLS context costs more than a local call
        try:
            with (
                httpx.Client(timeout=timeout, trust_env=not self.local, verify=not plain) as client,
                client.stream(method, f"{self.url}/{path}", json=body, headers=self.headers) as response,
            ):
                if not response.is_success:
                    said = clip(response.read().decode(errors="replace"), 500)
                    error = ModelError(
                        f"The model server at {self.shown} answered {response.status_code}: {said}"
                    )
                    error.status = (
                        response.status_code if response.status_code in (400, 404, 422, 429, 503) else 502
                    )
                    raise error
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise NoModelServer(f"No model server answers at {self.shown}. {HOW_TO_START}") from None
        except httpx.HTTPError as error:
            raise ModelError(f"The model server at {self.shown} broke off: {error or 'timed out'}") from None

    def _decoded(self, data: bytes) -> Json:
        try:
            found = msgspec.json.decode(data, type=Json)
        except ValueError:
            raise ModelError(f"{self.shown} does not answer as an OpenAI API does: {data[:100]!r}") from None
        if found.get("error"):
            raise ModelError(f"The model server at {self.shown} failed: {clip(str(found['error']), 500)}")
        return found


def _lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """httpx's own `iter_lines` also breaks at U+2028, which JSON may hold unescaped."""
    rest = b""
    for piece in pieces:
        *whole, rest = (rest + piece).split(b"\n")
        yield from whole
    yield rest
