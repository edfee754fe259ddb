"""`rote demo`: the API, a working copy of the notebooks, and JupyterLab, in one process."""

from __future__ import annotations

import os
import shutil
import sysconfig
from pathlib import Path

from .. import home
from . import TOKEN, TOKEN_ENV, URL_ENV
from .server import Server

PORT = 8742
"""Tried first, so that an adapter made in one sitting still points at the API in the next."""


def bundled_notebooks() -> Path:
    package = Path(__file__).parent.parent
    return package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"


def working_copy() -> Path:
    """A notebook that is already there may hold the user's edits, and is left alone."""
    folder = home.folder("demo")
    for notebook in bundled_notebooks().glob("*.ipynb"):
        if not (folder / notebook.name).exists():
            shutil.copyfile(notebook, folder / notebook.name)
    return folder


def open_tour(words: list[str]) -> int:
    from jupyterlab.labapp import LabApp

    folder = working_copy()
    try:
        server = Server(PORT)
    except OSError:
        server = Server(0)
    # Kernels and JupyterLab's terminals inherit these, and find `rote` with no environment activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    os.environ.update({URL_ENV: server.url, TOKEN_ENV: TOKEN, "PATH": path, "ROTE_HOME": str(home.root())})
    print(f"Your copy of the notebooks is in {folder}. The demo API is at {server.url}.")
    print(f"To run a flow from another terminal, first: export {TOKEN_ENV}={TOKEN}", flush=True)
    ours = [f"--ServerApp.root_dir={folder}", "--LabApp.default_url=/lab/tree/tour.ipynb", "--allow-root"]
    with server:
        LabApp.launch_instance(argv=[*ours, *words])  # type: ignore[no-untyped-call]
    return 0
