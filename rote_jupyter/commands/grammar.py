"""Declaring commands, and matching words to them.

A command is a function in any module of this package. Its signature is its grammar, its docstring its help:

    @command("adapter rm", "adapter remove")
    def remove(session: Session, id: str, *, yes: bool = False) -> Note: ...

Positional parameters take words in order, and `*rest` takes what is left. Keyword-only ones are options:
a `bool` is a flag, a `list[str]` repeats, `int` and `float` are converted. `cell` receives a `%%rote` body.
A module is found fastest when its name starts with the command's first word, or is its second.

A command that reaches outside returns a `Call` and does nothing else. It is declared with `@reach`, which
adds `--as`, `--each`, `--nonce` and `--again`, and lets a saved notebook be crystallized from its text.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from ..errors import UsageError, suggest

F = TypeVar("F", bound=Callable[..., Any])

COMMON_OPTIONS = {"json": "bool", "yes": "bool", "workspace": "str", "help": "bool"}
"""A command that declares one of these itself receives it."""
REACH_OPTIONS = {"as": "str", "each": "str", "nonce": "str", "again": "bool"}
_VALUES = {
    "NAME": "as save record model token-env client-secret-env",
    "REF": "each base",
    "TOKEN": "nonce",
    "SECONDS": "timeout",
    "URL": "base-url token-url authorize-url device-url issuer origin executor",
    "N": "limit times nth part budget max-concurrency",
    "FOLDER": "repo",
    "SOURCE": "from",
    "DESTINATION": "to",
    "NAME=VALUE": "param server-var",
    "RUN": "resume",
}
"""What a usage line calls an option's value, where the option's own name would say nothing."""
_VARARGS, _VARKEYWORDS = 0x04, 0x08


class Command(NamedTuple):
    names: tuple[str, ...]
    function: Callable[..., Any]
    short: dict[str, str]
    reaches: bool
    inert: bool
    """It changes no result, so a flow can leave it out."""
    bare: dict[str, str]
    """What an option means when it is given with no value."""
    aside: Callable[..., Any] | None
    """Given the session and a `@reach` command's call: a value to return with nothing recorded, or None."""

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def summary(self) -> str:
        return (self.function.__doc__ or "").strip().partition("\n")[0]

    @property
    def help(self) -> str:
        from inspect import cleandoc

        aliases = f"\n\nAlso spelled: {', '.join(self.names[1:])}" if self.names[1:] else ""
        return f"{self.usage}\n\n{cleandoc(self.function.__doc__ or '')}{aliases}"

    @property
    def positionals(self) -> list[str]:
        code = self.function.__code__
        return list(code.co_varnames[0 if self.reaches else 1 : code.co_argcount])

    @property
    def required(self) -> int:
        return len(self.positionals) - len(self.function.__defaults__ or ())

    @property
    def rest(self) -> str | None:
        code = self.function.__code__
        return (
            code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if code.co_flags & _VARARGS else None
        )

    @property
    def keywords(self) -> dict[str, str]:
        """Each keyword-only parameter, with its annotation as text."""
        code = self.function.__code__
        names = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
        return {name: self.function.__annotations__[name] for name in names}

    @property
    def options(self) -> dict[str, str]:
        """Each option as it is typed, without dashes, with its annotation."""
        own = {_spelled(name): kind for name, kind in self.keywords.items() if name != "cell"}
        return own | (REACH_OPTIONS if self.reaches else {})

    @property
    def usage(self) -> str:
        words = [self.name]
        for index, name in enumerate(self.positionals):
            words.append(name.upper() if index < self.required else f"[{name.upper()}]")
        if self.rest:
            words.append(f"[{self.rest.upper()} …]")
        short = {long: f"-{letter}|" for letter, long in self.short.items()}
        for name, kind in self.options.items():
            called = next((value for value, names in _VALUES.items() if name in names.split()), name)
            value = "" if kind == "bool" else " " + called.upper().replace("-", "_")
            words.append(f"[{short.get(name, '')}--{name}{value}]")
        return " ".join(words)


class Invocation(NamedTuple):
    command: Command
    words: list[str]
    options: dict[str, Any]
    """By their typed spelling, the common ones included."""

    def keywords(self, cell: str | None) -> dict[str, Any]:
        own = self.command.keywords
        given = {name: self.options[_spelled(name)] for name in own if _spelled(name) in self.options}
        if "cell" in own:
            return given | {"cell": cell}
        if cell and cell.strip():
            raise UsageError(f"`{self.command.name}` takes no cell body. Use %rote, with one %.")
        return given


_commands: dict[str, Command] = {}


def command(
    *names: str,
    short: dict[str, str] | None = None,
    inert: bool = True,
    reaches: bool = False,
    bare: dict[str, str] | None = None,
    aside: Callable[..., Any] | None = None,
) -> Callable[[F], F]:
    """Register a command under its name, then its aliases. Its first parameter is the `Session`."""

    def register(function: F) -> F:
        _commands.update(
            dict.fromkeys(names, Command(names, function, short or {}, reaches, inert, bare or {}, aside))
        )
        return function

    return register


def reach(
    *names: str, short: dict[str, str] | None = None, aside: Callable[..., Any] | None = None
) -> Callable[[F], F]:
    """Register a pure function from words to a `Call`. It takes no session."""
    return command(*names, short=short, inert=False, reaches=True, aside=aside)


def all_commands() -> list[Command]:
    _load("")
    return sorted({found.name: found for found in _commands.values()}.values(), key=lambda found: found.name)


def starting_with(words: Sequence[str]) -> list[Command]:
    return [found for found in all_commands() if found.name.split()[: len(words)] == list(words)]


def parse(words: Sequence[str]) -> Invocation:
    """`words` are a shell's arguments, or a magic line as `words.split` cuts it."""
    words = list(words)
    leading: list[str] = []
    while words and words[0].partition("=")[0] in ("--json", "--yes", "--workspace"):
        taken = 2 if words[0] == "--workspace" else 1
        leading, words = leading + words[:taken], words[taken:]
    found, rest = find(_unabbreviated(words))
    positional, options = _options(found, leading + rest)
    if not options.get("help"):
        if len(positional) < found.required:
            missing = found.positionals[len(positional)].upper()
            raise UsageError(f"`{found.name}` needs {missing}. Usage: {found.usage}")
        if len(positional) > len(found.positionals) and not found.rest:
            extra = positional[len(found.positionals)]
            raise UsageError(f"`{found.name}` does not take {extra!r}. Usage: {found.usage}")
    named = len(found.positionals)
    return Invocation(found, [*map(str, positional[:named]), *positional[named:]], options)


def find(words: list[str]) -> tuple[Command, list[str]]:
    """The command with the longest name that `words` start with, and the words after it."""
    for prefixes in ((words[0].lower(), *(f"{word}.py" for word in words[1:2])), ""):
        _load(prefixes)
        for length in range(min(len(words), 3), 0, -1):
            if found := _commands.get(" ".join(words[:length])):
                return found, words[length:]
    for length in (2, 1):
        named = words[:length]
        if group := [found.name for found in starting_with(named)]:
            break
    if group and set(words[length:]) <= {"-h", "--help", "--json"}:
        return _commands["help"], named
    typed = " ".join(words[: length + 1 if group else 1])
    hint = suggest(typed, _commands)
    hint = hint or (f" Use one of: {', '.join(group)}." if group else " `rote help` lists them.")
    raise UsageError(f"There is no command `{typed}`.{hint}")


def _unabbreviated(words: list[str]) -> list[str]:
    if not words or words[0] in ("-h", "--help"):
        return ["help"]
    first = words[0]
    if first == "--version":
        return ["version"]
    if first.startswith("@"):
        return ["query", *words]
    if first == "play":
        return ["flow", *words[1:]]
    adapter, _, verb = first.rpartition("_")
    return [verb, adapter, *words[1:]] if adapter and verb in ("call", "probe") else words


def _options(found: Command, words: list[str]) -> tuple[list[str], dict[str, Any]]:
    known = COMMON_OPTIONS | found.options
    open_ended = bool(found.function.__code__.co_flags & _VARKEYWORDS)
    positional: list[str] = []
    options: dict[str, Any] = {}
    stream: Iterator[str] = iter(words)
    while (word := next(stream, None)) is not None:
        if getattr(word, "quoted", False):
            positional.append(word)
            continue
        if word == "--":
            positional.extend(stream)
            break
        name, equals, value = word[2:].partition("=")
        if word[:1] == "-" and word[1:] in found.short:
            name, equals = found.short[word[1:]], ""
        elif word == "-h" and not positional:
            name = "help"
        elif not (word.startswith("--") and name[:1].isalpha()):
            positional.append(word)
            continue
        if name not in known:
            if open_ended:  # the command reads its own options from its words
                positional.append(word)
                continue
            hint = suggest(name, known, "--")
            raise UsageError(f"`{found.name}` has no option --{name}.{hint} Usage: {found.usage}")
        if known[name] == "bool":
            if equals:
                raise UsageError(f"--{name} takes no value.")
            options[name] = True
            continue
        text = value if equals else next(stream, None)
        is_option = text is None or text.startswith("--") or (text[:1] == "-" and text[1:] in found.short)
        if name in found.bare and not equals and is_option:
            stream = chain([text] if text else [], stream)
            text = found.bare[name]
        if text is None:
            raise UsageError(f"--{name} needs a value. Usage: {found.usage}")
        if known[name].startswith("list"):
            options.setdefault(name, []).append(str(text))
        else:
            options[name] = _converted(name, text, known[name])
    return positional, options


def _converted(name: str, text: str, annotation: str) -> Any:
    convert = {"int": int, "float": float}.get(annotation.split(" |")[0], str)
    try:
        return convert(text)
    except ValueError:
        raise UsageError(f"--{name} takes a number, not {text!r}.") from None


def _spelled(parameter: str) -> str:
    return parameter.rstrip("_").replace("_", "-")


def _load(prefixes: str | tuple[str, ...]) -> None:
    for file in sorted(os.listdir(os.path.dirname(__file__))):
        if file.startswith(prefixes) and file.endswith(".py") and not file.startswith("_"):
            import_module(f"{__package__}.{file[:-3]}")
