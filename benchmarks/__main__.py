"""Run the named benchmarks, or all of them, each in its own process and empty home."""

import compileall
import math
import os
import subprocess
import sys
import sysconfig
import tempfile
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent


def shown(seconds: float) -> str:
    if abs(seconds) >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.3g} ms" if abs(seconds) >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def run_one(name: str) -> None:
    for row in import_module(f"benchmarks.{name}").rows():
        peers = ", ".join(f"{peer} {shown(s)} ({row.ours / s:.2g}×)" for peer, s in row.peers.items())
        verdict = "met" if row.ratio <= row.target else f"missed by {row.ratio / row.target:.2f}×"
        target = f"≤ {row.target:.2g}× | {verdict}" if math.isfinite(row.target) else "none | "
        print(f"| {row.work} | {shown(row.ours)} | {peers} | {target} |", flush=True)


def main(names: list[str]) -> int:
    if names[:1] == ["--one"]:
        run_one(names[1])
        return 0
    for folder in (HERE.parent / "rote_jupyter", sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2, workers=0)
    names = names or [
        path.stem for path in sorted(HERE.glob("[a-z]*.py")) if "\ndef rows(" in path.read_text()
    ]
    print("| Work | Ours | Peers (our time ÷ theirs) | Target | Result |\n|---|---|---|---|---|", flush=True)
    failed = 0
    for name in names:
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", "benchmarks", "--one", name]
            failed |= subprocess.call(command, env=os.environ | {"ROTE_HOME": home}, cwd=HERE.parent)
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
