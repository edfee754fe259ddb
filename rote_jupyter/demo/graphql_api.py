"""The same cities and stations, at `/graphql`."""

from __future__ import annotations

from typing import Any

from graphql import build_schema, graphql_sync

from . import data

SCHEMA = build_schema("""
type Query {
  "List the cities."
  cities: [City!]!
  "Get a city, with its stations."
  city(id: ID!): City
}
type City { id: ID!  name: String!  stations(district: String): [Station!]! }
type Station { id: Int!  name: String!  district: String!  docks: Int!  ridesPerDay: Int! }
""")


def _city(id: str) -> dict[str, Any]:
    def stations(_: object, district: str | None = None) -> list[data.Record]:
        found = [one for one in data.stations(id) if district in (None, one["district"])]
        return [one | {"ridesPerDay": one["rides_per_day"]} for one in found]

    return data.city(id) | {"stations": stations}


def execute(query: str, variables: dict[str, Any] | None, operation: str | None) -> Any:
    root = {
        "cities": lambda _: map(_city, data.CITIES),
        "city": lambda _, id: _city(id) if id in data.CITIES else None,
    }
    return graphql_sync(SCHEMA, query, root, variable_values=variables, operation_name=operation).formatted
