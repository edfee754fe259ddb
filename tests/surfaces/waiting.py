"""Waiting on what other processes do."""

import time
from pathlib import Path

import psutil


def eventually(check, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := check()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return found


def pid_in(file):
    return int(eventually(lambda: Path(file).exists() and Path(file).read_text().strip(), 60))


def ended(pid):
    def gone():
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return eventually(gone)
