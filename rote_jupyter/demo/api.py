"""The operations of `bikes.yaml`."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from . import data
from .data import Record


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Asked:
    url: str
    """Without its query."""
    query: dict[str, str]
    body: Any


@dataclass
class Answer:
    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Api:
    def __init__(self) -> None:
        self.repairs: dict[int, Record] = {}
        self.numbers = itertools.count(1)
        self.routes: dict[str, Callable[..., Answer]] = {
            "GET /cities": lambda _: Answer([data.city(id) for id in data.CITIES]),
            "GET /cities/*": lambda _, city: Answer(data.city(known_city(city))),
            "GET /cities/*/stations": list_stations,
            "GET /cities/*/weather": lambda _, city: Answer(
                {"city": city, "days": data.weather(known_city(city))}
            ),
            "GET /stations/*": lambda _, id: Answer(station(id)),
            "GET /stations/*/rides": lambda asked, id: page(asked, data.rides(station(id)), 31),
            "GET /repairs": lambda _: Answer(list(self.repairs.values())),
            "POST /repairs": self.create_repair,
            "DELETE /repairs/*": self.cancel_repair,
            "POST /graphql": graphql,
        }

    def answer(self, method: str, path: str, asked: Asked) -> Answer:
        for route, operation in self.routes.items():
            if match := re.fullmatch(route.replace("*", "([^/]+)"), f"{method} {path}"):
                return operation(asked, *match.groups())
        raise Refusal(404, f"There is no {method} {path}.")

    def create_repair(self, asked: Asked) -> Answer:
        body = asked.body
        if not isinstance(body, dict) or not body.get("problem") or "station_id" not in body:
            raise Refusal(422, "A repair needs a station_id and a problem.")
        at = station(str(body["station_id"]))
        repair = {"id": next(self.numbers), "station_id": at["id"], "station": at["name"]}
        repair |= {"problem": body["problem"], "priority": body.get("priority", "normal")}
        self.repairs[repair["id"]] = repair
        return Answer(repair, 201)

    def cancel_repair(self, _: Asked, id: str) -> Answer:
        if self.repairs.pop(whole_number("repair_id", id), None) is None:
            raise Refusal(404, f"There is no repair {id}.")
        return Answer(None, 204)


def graphql(asked: Asked) -> Answer:
    from .graphql_api import execute

    body = asked.body if isinstance(asked.body, dict) else {}
    if not isinstance(body.get("query"), str) or not isinstance(body.get("variables") or {}, dict):
        raise Refusal(400, "Send a JSON object with a query, and any variables as an object.")
    return Answer(execute(body["query"], body.get("variables") or None, body.get("operationName")))


def known_city(id: str) -> str:
    if id not in data.CITIES:
        raise Refusal(404, f"There is no city {id}. The cities are {', '.join(data.CITIES)}.")
    return id


def station(id: str) -> Record:
    for found in data.all_stations():
        if str(found["id"]) == id:
            return found
    raise Refusal(404, f"There is no station {id}.")


def list_stations(asked: Asked, city: str) -> Answer:
    wanted = {key: asked.query[key] for key in ("district", "status") if key in asked.query}
    return page(asked, [s for s in data.stations(known_city(city)) if wanted.items() <= s.items()], 20)


def page(asked: Asked, records: list[Record], default_size: int) -> Answer:
    number = whole_number("page", asked.query.get("page", "1"))
    size = min(whole_number("per_page", asked.query.get("per_page", str(default_size))), 100)
    headers = {"X-Total-Count": str(len(records))}
    if number * size < len(records):
        headers["Link"] = f'<{asked.url}?{urlencode({**asked.query, "page": number + 1})}>; rel="next"'
    return Answer(records[(number - 1) * size : number * size], headers=headers)


def whole_number(name: str, text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise Refusal(422, f"{name} must be a whole number from 1, not {text!r}.")
    return int(text)
