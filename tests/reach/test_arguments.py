"""From a call's arguments to the bytes on the wire."""

from base64 import b64encode

import pytest

from rote_jupyter.errors import BadArgument, CredentialError, NotFound, UsageError
from tests.reach.helpers import (
    INTEGER,
    TEXT,
    fields,
    install,
    one_operation,
    openapi,
    parameter,
    parts,
    planned,
    sent,
    takes,
)  # fmt: skip

LIST = {"type": "array", "items": TEXT}
COLOURS, RGB = ["blue", "black"], {"R": 100, "G": 200}


@pytest.mark.parametrize(
    ("schema", "given", "meant"),
    [
        (TEXT, "02134", "02134"),
        (TEXT, 2134, "2134"),
        (TEXT, 2134.0, "2134"),
        ({}, "5", "5"),
        (INTEGER, "1234567890123456789", 1234567890123456789),
        (INTEGER, 5.0, 5),
        ({"type": "number"}, "1.5", 1.5),
        ({"type": "boolean"}, "False", False),
        ({"type": ["integer", "string"]}, "007", "007"),
        ({"anyOf": [{"type": "string", "enum": [""]}, INTEGER]}, "7", 7),
        ({"enum": [1, 2]}, "2", 2),
        ({"type": "integer", "nullable": True}, "null", None),
        ({"type": "string", "nullable": True}, "null", "null"),
        ({"type": "array", "items": INTEGER}, '["1", 2]', [1, 2]),
        (LIST, "a,b", ["a,b"]),
        ({"allOf": [fields(a=INTEGER), fields(b=TEXT)]}, {"a": "1", "b": 1}, {"a": 1, "b": "1"}),
        ({"oneOf": [fields(a=TEXT), fields(b=INTEGER)]}, {"b": "1"}, {"b": 1}),
        ({"type": "string", "format": "byte"}, b"\xff", "/w=="),
        (TEXT, None, None),
    ],
)
def test_a_value_is_converted_by_its_schema(server, schema, given, meant):
    one_operation(server, "post", requestBody=takes(fields(x=schema)))
    found = sent(server, "op", {"x": given}).json["x"]
    assert (found, type(found)) == (meant, type(meant))
    assert planned("op", {"x": given}).arguments == {"x": meant}


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({}, "op needs id"),
        ({"id": None}, "op needs id"),
        ({"id": "", "name": "a"}, "id cannot be empty"),
        ({"id": "..", "name": "a"}, "would move it"),
        ({"id": "1", "stat": "open"}, "Did you mean state"),
        ({"id": "1", "state": "opne"}, "one of open, closed.*Did you mean open"),
        ({"id": "1", "n": "1.5"}, "n must be a whole number, not '1.5'"),
        ({"id": "1", "n": True}, "n must be a whole number"),
        ({"id": "1", "n": 0}, "at least 1"),
        ({"id": "1"}, "name is required"),
        ({"id": "1", "name": "a", "tags": [{"k": []}]}, r"tags\[0\].k must be text"),
        ({"id": "1", "name": b"\xff"}, "name takes text, not bytes"),
    ],
)
def test_a_wrong_argument_is_named_before_anything_is_sent(server, params, words):
    state = parameter("state", schema={"enum": ["open", "closed"]})
    parameters = [parameter("id", "path"), state, parameter("n", schema=INTEGER | {"minimum": 1})]
    body = takes(fields("name", name=TEXT, tags={"items": fields(k=TEXT)}))
    one_operation(server, "put", "/things/{id}", parameters=parameters, requestBody=body)
    with pytest.raises(BadArgument, match=words):
        planned("op", params)


def test_a_mistyped_tool_or_adapter_gets_a_suggestion(server):
    install(openapi({"/pets": {"get": {"operationId": "listPets"}}}), server)
    assert planned("get /pets").tool == "listPets"
    for arguments, words in [
        (["listPest"], "listPets"),
        (["GET /pet"], "GET /pets"),
        (["x", {}, "apu"], "api"),
    ]:
        with pytest.raises(NotFound, match=f"Did you mean {words}"):
            planned(*arguments)


@pytest.mark.parametrize(
    ("place", "style", "explode", "value", "expected"),
    [
        ("path", None, None, "a/b c", "/a%2Fb%20c"),
        ("path", "simple", False, RGB, "/R,100,G,200"),
        ("path", "simple", True, RGB, "/R=100,G=200"),
        ("path", "label", False, COLOURS, "/.blue,black"),
        ("path", "label", True, COLOURS, "/.blue.black"),
        ("path", "matrix", False, COLOURS, "/;c=blue,black"),
        ("path", "matrix", True, COLOURS, "/;c=blue;c=black"),
        ("path", "matrix", True, RGB, "/;R=100;G=200"),
        ("query", None, None, COLOURS, "/?c=blue&c=black"),
        ("query", None, None, RGB, "/?R=100&G=200"),
        ("query", None, None, None, "/"),
        ("query", "form", False, ["a,b", "c"], "/?c=a%2Cb,c"),
        ("query", "form", False, RGB, "/?c=R,100,G,200"),
        ("query", "spaceDelimited", None, COLOURS, "/?c=blue%20black"),
        ("query", "pipeDelimited", None, COLOURS, "/?c=blue%7Cblack"),
        ("query", "deepObject", True, RGB, "/?c[R]=100&c[G]=200"),
        ("header", None, True, RGB, "R=100,G=200"),
        ("cookie", None, False, ["a;b", "c"], "c=a%3Bb,c"),
    ],
)
def test_each_style_is_encoded_as_openapi_says(server, place, style, explode, value, expected):
    rules = {key: rule for key, rule in {"style": style, "explode": explode}.items() if rule is not None}
    one_operation(
        server, path="/{c}" if place == "path" else "/", parameters=[parameter("c", place, {}, **rules)]
    )
    seen = sent(server, "op", {"c": value})
    assert {"header": seen.headers["c"], "cookie": seen.headers["cookie"]}.get(place, seen.target) == expected


@pytest.mark.parametrize(
    ("path", "marks"), [("/f/{+p}", {}), ("/f/{p+}", {}), ("/f/{p}", {"x-multi-segment": True})]
)
def test_a_path_of_several_segments_keeps_its_slashes_and_never_climbs(server, path, marks):
    one_operation(server, path=path, parameters=[parameter("p", "path", **marks)])
    assert sent(server, "op", {"p": "a/b c?"}).target == "/f/a/b%20c%3F"
    with pytest.raises(BadArgument):
        planned("op", {"p": "a/../../b"})


@pytest.mark.parametrize(
    ("path", "target"), [("/a#other", "/a?q=1"), ("/a?acl#x", "/a?acl&q=1"), ("/a?q={q}", "/a?q=1")]
)
def test_a_path_key_may_hold_a_fragment_or_a_query(server, path, target):
    one_operation(server, path=path, parameters=[parameter("q")])
    assert sent(server, "op", {"q": "1"}).target == target


def test_a_name_in_two_places_has_two_spellings(server):
    body = takes(fields(path=TEXT))
    adapter = one_operation(
        server, "patch", "/f/{path}", parameters=[parameter("path", "path")], requestBody=body
    )
    assert list(adapter.tool("op").input_schema["properties"]) == ["path.path", "body.path"]
    with pytest.raises(BadArgument, match=r"path\.path=… or body\.path=…"):
        planned("op", {"path": "a"})
    for params in ({"path.path": "a", "body.path": "b"}, {"path": "a", "__requestBody__": {"path": "b"}}):
        seen = sent(server, "op", params)
        assert (seen.path, seen.json) == ("/f/a", {"path": "b"})


def test_a_body_may_be_a_list_and_an_undeclared_argument_may_be_placed(server):
    one_operation(server, "post", requestBody=takes({"type": "array", "items": INTEGER}))
    seen = sent(server, "op", {"__requestBody__": ["1"], "query.beta": "y", "header.X-Trace": "t"})
    assert (seen.json, seen.query, seen.headers["x-trace"]) == ([1], {"beta": "y"}, "t")


def test_an_upload_keeps_its_bytes_and_is_the_same_request_each_time(server):
    schema = fields(file={"type": "string", "format": "binary"}, about={"type": "object"}, n=INTEGER)
    body = takes(schema, "multipart/form-data")
    body["content"]["application/json"] = {"schema": schema}
    one_operation(server, "post", requestBody=body)
    content = bytes(range(256)) + b"\r\n--\r\n"
    params = {"about": {"a": 1}, "n": "2", "file": {"content": content, "filename": 'a"\r\n.png'}}
    about, n, file = parts(sent(server, "op", params))
    assert (about.get_content_type(), about.get_payload(), n.get_payload()) == (
        "application/json",
        '{"a":1}',
        "2",
    )
    assert (file.get_payload(decode=True), file.get_filename()) == (content, "a%22%0D%0A.png")
    assert planned("op", params).body == server.seen[-1].body
    assert sent(server, "op", {"n": "2"}).json == {"n": 2}


def test_an_xml_body_follows_its_hints_and_escapes_its_text(server):
    tags = {"type": "array", "items": TEXT | {"xml": {"name": "tag"}}, "xml": {"wrapped": True}}
    schema = fields(id=INTEGER | {"xml": {"attribute": True}}, tags=tags) | {"xml": {"name": "pet"}}
    one_operation(server, "post", requestBody=takes(schema, "application/xml"))
    assert (
        sent(server, "op", {"id": 1, "tags": ["<a>"]}).body
        == b'<pet id="1"><tags><tag>&lt;a&gt;</tag></tags></pet>'
    )
    assert sent(server, "op", {"__requestBody__": "<pet/>"}).body == b"<pet/>"


def test_swagger_lists_and_forms(server):
    def listed(name, place, **more):
        return {"name": name, "in": place, **LIST, **more}

    parameters = [
        listed("a", "query"),
        listed("b", "query", collectionFormat="multi"),
        listed("c", "formData"),
    ]
    install(
        {"swagger": "2.0", "basePath": "/v2", "paths": {"/x": {"post": {"parameters": parameters}}}}, server
    )
    seen = sent(server, "post_x", {"a": "x,y", "b": COLOURS, "c": COLOURS})
    assert (seen.target, seen.body) == ("/v2/x?a=x,y&b=blue&b=black", b"c=blue,black")


def test_server_variables_take_their_defaults_or_the_users_values():
    variables = {"region": {"default": "eu"}, "v": {"default": "v1"}}
    spec = openapi(
        {"/x": {"get": {}}}, servers=[{"url": "https://{region}.a.test/{v}/", "variables": variables}]
    )
    install(spec, server_variables={"region": "us"})
    assert planned("get_x").url == "https://us.a.test/v1/x"
    install(openapi({"/x": {"get": {}}}))
    with pytest.raises(UsageError, match="--base-url"):
        planned("get_x")


SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic"},
    "header": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "query": {"type": "apiKey", "in": "query", "name": "key"},
    "cookie": {"type": "apiKey", "in": "cookie", "name": "sid"},
}
SECRET = "user:secret-value"


def secured(server, security, **options):
    spec = openapi({"/x": {"get": {"security": security}}}, components={"securitySchemes": SCHEMES})
    install(spec, server, **{"token_env": "TOKEN"} | options)
    seen = sent(server, "get_x")
    assert "secret-value" not in repr(planned("get_x"))
    return {
        key: seen.headers[key] for key in ("Authorization", "X-Key", "Cookie") if key in seen.headers
    } | seen.query


@pytest.mark.parametrize(
    ("security", "options", "expected"),
    [
        ([{"bearer": []}], {}, {"Authorization": f"Bearer {SECRET}"}),
        ([{"basic": []}], {}, {"Authorization": f"Basic {b64encode(SECRET.encode()).decode()}"}),
        ([{"query": []}, {"header": []}], {}, {"X-Key": SECRET}),
        ([{"query": []}], {}, {"key": SECRET}),
        ([{}, {"cookie": []}], {}, {"Cookie": f"sid={SECRET}"}),
        ([], {}, {}),
        ([{"bearer": []}], {"auth": "header:Authorization:token"}, {"Authorization": f"token {SECRET}"}),
        (
            [{"header": [], "query": []}],
            {"token_env": ["TOKEN", "query=OTHER"]},
            {"X-Key": SECRET, "key": "other"},
        ),
    ],
)
def test_a_credential_goes_where_its_operation_says(server, monkeypatch, security, options, expected):
    monkeypatch.setenv("TOKEN", SECRET)
    monkeypatch.setenv("OTHER", "other")
    assert secured(server, security, **options) == expected


def test_a_missing_credential_stops_the_call(server):
    with pytest.raises(CredentialError, match="--token-env header=NAME --token-env query=NAME"):
        secured(server, [{"header": [], "query": []}])
    with pytest.raises(CredentialError, match="ROTE_TEST_UNSET"):
        secured(server, [{"bearer": []}], token_env="ROTE_TEST_UNSET")
    with pytest.raises(UsageError, match="not its value"):
        secured(server, [], token_env="ghp_16C7e42F292c6912E7710c838347Ae178B4a")
    assert server.seen == []
