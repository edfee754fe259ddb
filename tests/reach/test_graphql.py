"""Against graphql-core's own server, through the whole executor."""

import json
import subprocess
from pathlib import Path

import graphql
import pytest

from rote_jupyter.errors import BadArgument, CallFailed, ConfirmationRequired, PartialResult, UsageError
from rote_jupyter.reach import adapters
from tests.reach.helpers import install, planned, send
from tests.support import need, npm_package

SDL = """
type Query { user(id: ID!): User  users(first: Int = 2, after: String, role: Role): Users  team: Team
             count: Int  find: [Thing] }
type Mutation { user(input: NewUser!): User  deleteUser(id: ID!): Boolean }
input NewUser { name: String!  age: Int  friends: [NewUser!] }
enum Role { ADMIN GUEST }
type User { id: ID!  name: String  avatar(size: Int!): String  boss: User }
type Team { name: Int  members(first: Int = 2, after: String): Users }
union Thing = User | Team
type Users { nodes: [User!]!  pageInfo: PageInfo! }
type PageInfo { hasNextPage: Boolean!  endCursor: String }
"""
USERS = [{"id": str(n), "name": f"user {n}"} for n in range(5)]


def users(info, first, after="0", role=None):
    end = int(after) + first
    return {"nodes": USERS[int(after) : end], "pageInfo": {"hasNextPage": end < 5, "endCursor": str(end)}}


@pytest.fixture(autouse=True)
def api(server, rote):
    schema = graphql.build_schema(SDL)
    root = {"user": lambda info, id: USERS[int(id)], "users": users, "team": {"members": users}, "count": 5}
    root["find"] = [USERS[0] | {"__typename": "User"}]

    def answer(seen):
        query, variables = seen.json["query"], seen.json.get("variables")
        return graphql.graphql_sync(schema, query, root, variable_values=variables).formatted

    server.answer = answer
    rote(f"adapter new api {server.url}/graphql")


def test_sdl_and_introspection_give_the_same_adapter():
    adapter = adapters.load("api")
    assert adapter.tools.names == [
        "count",
        "deleteUser",
        "find",
        "team",
        "user_mutation_user",
        "user_query_user",
        "users",
    ]
    assert install(SDL, id="other", file="schema.txt").fingerprint == adapter.fingerprint


def test_an_update_from_sdl_keeps_the_endpoint(rote):
    Path("new.graphql").write_text(SDL.replace("count: Int", "count(of: Role): Int"))
    assert rote("adapter update api new.graphql")["changed"] == {"count": ["of is new, and optional"]}
    assert rote("call api count").ok


def test_the_default_selection_is_valid_and_bounded(rote, server):
    assert rote("call api 'QUERY user' id=1").json() == {"data": {"user": USERS[1] | {"boss": None}}}
    assert server.seen[-1].json["variables"] == {"id": "1"}
    assert rote("call api count").query(".data.count") == 5
    assert rote("call api find").query(".data.find[0].name_User") == "user 0"


def test_a_selection_or_a_document_may_be_the_users_own(rote):
    assert (
        rote("call api 'QUERY user' id=1", "{ called: name avatar(size: 2) }").query(".data.user.called")
        == "user 1"
    )
    document = "query($n: Int!) { count users(first: $n) { nodes { ...F } } } fragment F on User { id }"
    assert rote("call api query n=1", document)["data"] == {"count": 5, "users": {"nodes": [{"id": "0"}]}}


@pytest.mark.parametrize(
    ("line", "cell", "words"),
    [
        ("users role=admin", None, "one of ADMIN, GUEST"),
        ("'MUTATION user' input.nmae=a", None, "Did you mean name"),
        ("users", "{ nodes { nmae } }", "User has no field 'nmae'. Did you mean name"),
        ("users", "{ nodes }", "choose its fields"),
        ("users", "{ nodes {", "cannot be read"),
        ("query", None, "needs a document"),
        ("query m=1", "query($n: Int) { users(first: $n) { __typename } }", r"no variable \$m"),
        ("query", 'mutation { deleteUser(id: 1) user(input: {name: "a"}) { id } }', "separate calls"),
    ],
)
def test_a_wrong_call_is_refused_before_sending(rote, server, line, cell, words):
    with pytest.raises(BadArgument, match=words):
        rote(f"call api {line}", cell)
    assert len(server.seen) == 1


def test_a_mutation_is_guarded_as_its_tool_however_it_is_written(rote):
    document = "mutation { ...F } fragment F on Mutation { x: deleteUser(id: 1) }"
    request = planned("users", {"__selection__": document})
    assert (request.tool, request.effect) == ("deleteUser", "destructive")
    with pytest.raises(ConfirmationRequired):
        rote("call api query", document)
    rote("adapter disable api deleteUser")
    with pytest.raises(UsageError, match="disabled"):
        rote("call api query", document)


def test_errors_in_a_200_are_recorded_as_a_failure(rote):
    with pytest.raises(CallFailed, match="out of range") as caught:
        rote("call api 'QUERY user' id=9")
    assert caught.value.unit.query(".errors[0].path") == ["user"]


@pytest.mark.parametrize(
    ("line", "cell"),
    [
        ("users", None),
        ("users", "{ nodes { id } }"),
        ("team", "{ all: members { nodes { id } pageInfo { hasNextPage endCursor } } }"),
        (
            "query",
            "query($c: String) { users(after: $c) { nodes { id } pageInfo { hasNextPage endCursor } } }",
        ),
    ],
)
def test_a_connection_is_followed_to_its_end(rote, line, cell):
    with pytest.raises(PartialResult):
        rote(f"call api {line}", cell).to_pandas()
    assert rote(f"call api {line} --all-pages", cell).to_pandas().id.tolist() == list("01234")


def test_all_pages_needs_to_be_told_if_there_are_more(rote):
    with pytest.raises(CallFailed, match="select pageInfo"):
        rote("call api query --all-pages", "{ users { nodes { id } } }")


YOGA = """
const { createSchema, createYoga } = require(process.argv[1]);
const users = (_, { first, after }) => {
  const start = Number(after ?? 0), end = Math.min(start + first, 5);
  const nodes = Array.from({ length: end - start }, (_, n) => ({ id: start + n }));
  return { nodes, pageInfo: { hasNextPage: end < 5, endCursor: String(end) } };
};
const resolvers = { Query: { users }, Mutation: { user: (_, { input }) => ({ id: input.age + 1 }) } };
const yoga = createYoga({ schema: createSchema({ typeDefs: process.argv[2], resolvers }), logging: false });
const server = require("http").createServer(yoga);
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


def test_graphql_yoga_is_introspected_paged_and_mutated(rote):
    command = [need("node"), "-e", YOGA, npm_package("graphql-yoga@5.16.0"), SDL]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as yoga:
        try:
            rote(f"adapter new yoga http://127.0.0.1:{yoga.stdout.readline().strip()}/graphql")
            assert rote("call yoga users --all-pages").to_pandas().id.tolist() == list("01234")
            made = send(planned("MUTATION user", {"input.name": "a", "input.age": "41"}, id="yoga"))
        finally:
            yoga.kill()
    assert json.loads(made.body)["data"]["user"]["id"] == "42"
    assert adapters.load("yoga").fingerprint == adapters.load("api").fingerprint
