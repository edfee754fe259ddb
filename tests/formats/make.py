"""Writes a small home in today's formats: `python -m tests.formats.make 2`.

Run it when a format gets a new version. The earlier files stay, since users still have such homes.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from rote_jupyter import demo
from tests.support import Server

PASSPHRASE = "an old passphrase"
LINES = """
init old
adapter new bikes {spec} --base-url {api} --token-env ROTE_DEMO_TOKEN
guard set bikes cities/get audit
set city=larkhaven
call bikes cities/get city=$city --as info
call bikes rides/list station_id=@info{{.busiest_station.id}} --all-pages --as rides
query @info .name -s title
crystallize rides --target rides --release
vault set KEPT --stdin
archive old
"""
PARTS = ("workspaces", "adapters", "flows/local", "vault/vault.json", "archives", "keys/trail.key")


def anonymous(member):
    member = member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
    return None if member.name.endswith(".lock") else member


def main(version):
    api = demo.start(0)
    with tempfile.TemporaryDirectory() as top, Server(lambda _: Path(api.spec).read_bytes()) as specs:
        home, cwd = Path(top, "home"), Path(top, "cwd")
        cwd.mkdir()
        env = os.environ | {"ROTE_HOME": str(home), "ROTE_VAULT_PASSPHRASE": PASSPHRASE}
        for line in LINES.format(spec=f"{specs.url}/bikes.yaml", api=api.url).strip().splitlines():
            command = [sys.executable, "-m", "rote_jupyter", *line.split()]
            subprocess.run(command, input=b"an invented secret", cwd=cwd, env=env, check=True)
        with tarfile.open(Path(__file__).with_name(f"home-{version}.tar.xz"), "x:xz") as packed:
            for part in PARTS:
                packed.add(home / part, part, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
