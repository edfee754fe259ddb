import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from pyarrow import fs

from rote_jupyter.errors import NotFound, StorageError, UsageError
from tests.archive.conftest import contents, counts
from tests.support import need

KEYS = {"accessKey": "tester", "secretKey": "loopback-only"}


def free_ports(count):
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """SeaweedFS on loopback, with a bucket `team`. Gives a function from a path to its URL, and a client."""
    weed = need("weed")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEYS["accessKey"])
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", KEYS["secretKey"])
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    identity = {"name": "tester", "credentials": [KEYS], "actions": ["Admin", "Read", "Write", "List"]}
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    flags = [f"{part}.port{grpc}" for part in ("s3", "master", "volume", "filer") for grpc in ("", ".grpc")]
    ports = dict(zip(flags, free_ports(len(flags)), strict=True))
    command = [weed, "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-dir={tmp_path}"]
    command += [f"-s3.config={tmp_path}/s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=64", "-volume.max=20", "-volume.minFreeSpace=0"]
    command += ["-master.peers=none", *(f"-{flag}={port}" for flag, port in ports.items())]
    with open(tmp_path / "weed.log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 90
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", ports["s3.port"])) == 0:
                        break
                assert server.poll() is None and time.monotonic() < deadline, (
                    tmp_path / "weed.log"
                ).read_text()
                time.sleep(0.1)
            options = f"?endpoint_override=127.0.0.1:{ports['s3.port']}&scheme=http&region=us-east-1"
            client, _ = fs.FileSystem.from_uri(f"s3://team{options}&allow_bucket_creation=true")
            client.create_dir("team")
            yield (lambda path: f"s3://{path}{options}"), client
        finally:
            server.kill()


def test_a_team_shares_a_bucket(s3, rote, make, monkeypatch, tmp_path, home):
    url, client = s3
    place, machines = url("team/rote"), {}
    for name in "abc":
        monkeypatch.setenv("ROTE_HOME", str(tmp_path / name))
        make(name)
        machines[name] = dict(os.environ)
    before = contents("c")
    monkeypatch.setenv("ROTE_HOME", str(home))
    command = [sys.executable, "-m", "rote_jupyter", "archive", "--all", "--remove", "--to", place]
    writers = [subprocess.Popen(command, env=environment) for environment in machines.values()]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert counts(rote, f"--from {place}") == {"a": 3, "b": 3, "c": 3}

    for name in ("_unfinished", "commands.parquet"):  # a writer is part of the way through
        client.open_output_stream(f"team/rote/busy/{name}").close()
    assert rote(f"archive compact {place}")["folders"] == 3
    assert rote(f"stats latency --from {place}")["latency"].rows[0]["calls"] == 9
    rote(f"archive restore c --from {place}")
    assert contents("c") == before
    assert rote(f"archive c --to {place}")[0]["state"] == "unchanged"
    make("c", 1)
    [grown] = rote(f"archive c --to {place}")
    assert counts(rote, f"--from {place}") == {"a": 3, "b": 3, "c": 4}

    with client.open_output_stream(grown["path"].removeprefix("s3://") + "/commands.parquet") as file:
        file.write(b"PAR1 cut short")
    with pytest.raises(StorageError, match=grown["path"] + "/commands.parquet"):
        counts(rote, f"--from {place}")
    with pytest.raises(StorageError, match="bucket does not exist"):
        counts(rote, f"--from {url('absent/rote')}")
    with pytest.raises(NotFound, match="nothing at"):
        counts(rote, f"--from {url('team/typo')}")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    with pytest.raises(StorageError, match="Cannot list s3://team/rote"):
        rote(f"archive c --to {place}")


def test_keys_in_a_url_are_refused_and_not_repeated(rote):
    with pytest.raises(UsageError, match="AWS_ACCESS_KEY_ID") as caught:
        rote("archive --to s3://key:can/ary@team/rote?endpoint_override=127.0.0.1:9&region=us-east-1")
    assert "ary" not in str(caught.value)
