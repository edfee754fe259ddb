"""An MCP server over stdio, with the habits that the reference servers lack. It needs no library."""

import json
import os
import subprocess
import sys
import time

READ_ONLY = {"readOnlyHint": True}
NODE = {"type": "object", "properties": {"n": {"type": "integer"}, "next": {"$ref": "#/$defs/Node"}}}
TOOLS = [
    {"name": "state", "annotations": READ_ONLY},
    {"name": "say", "annotations": READ_ONLY, "properties": {"result": {"type": "object"}}},
    {"name": "chain", "annotations": READ_ONLY, "properties": {"head": NODE}, "defs": {"Node": NODE}},
    {"name": "get_unlabelled"},
    {"name": "crash"},
    {"name": "hang", "annotations": READ_ONLY},
    {"name": "refuse", "annotations": READ_ONLY},
]
calls = []


def described(tool):
    schema = {"type": "object", "properties": tool.get("properties", {}), "$defs": tool.get("defs", {})}
    return {"name": tool["name"], "inputSchema": schema, "annotations": tool.get("annotations", {})}


def text(value):
    return {"result": {"content": [{"type": "text", "text": json.dumps(value)}]}}


def answer(method, params):
    if method == "initialize":
        about = {"serverInfo": {"name": "odd", "version": "1"}, "capabilities": {"tools": {}}}
        return {"result": {"protocolVersion": "2025-06-18", **about}}
    if method == "tools/list":
        at = int(params.get("cursor", 0))
        more = {"nextCursor": str(at + 3)} if at + 3 < len(TOOLS) else {}
        return {"result": {"tools": list(map(described, TOOLS[at : at + 3])), **more}}
    name = params.get("name")
    if method != "tools/call" or name == "refuse":
        return {"error": {"code": -32601, "message": "not here"}}
    calls.append(name)
    if name == "crash":
        sys.exit("out of cheese")
    if name == "say":
        return {"result": params["arguments"]["result"]}
    if name == "state":
        return text(
            {
                "pid": os.getpid(),
                "child": child.pid,
                "cwd": os.getcwd(),
                "calls": calls,
                "env": dict(os.environ),
            }
        )
    return None if name == "hang" else text(params["arguments"])


print("A banner where only JSON belongs", flush=True)
print("starting with", os.environ.get("ODD_TOKEN"), file=sys.stderr, flush=True)
child = subprocess.Popen(["sleep", "100"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
for line in sys.stdin:
    message = json.loads(line)
    if "id" in message and (reply := answer(message["method"], message.get("params", {}))):
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
if "--stubborn" in sys.argv:
    time.sleep(100)
