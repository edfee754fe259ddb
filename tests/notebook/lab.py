"""A real JupyterLab, opened by `rote demo`, and a page that drives it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect

SETUP = """%load_ext rote_jupyter
from rote_jupyter import demo
api = demo.start()
spec, url = api.spec, api.url
%rote adapter new bikes $spec --base-url $url --token-env ROTE_DEMO_TOKEN"""
TOKEN = "test"
expect.set_options(timeout=30_000)


@contextmanager
def serving(folder, *words, python=sys.executable, **environment):
    """The address of a server whose state is all under `folder`."""
    places = ["ROTE_HOME", "IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"]
    environment = os.environ | {name: str(folder / name) for name in places} | environment
    environment["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    command = [python, "-m", "rote_jupyter", "demo", "--no-browser", "--ip=127.0.0.1", "--port=0"]
    command += [f"--IdentityProvider.token={TOKEN}", "--LabApp.expose_app_in_browser=True"]
    command += [
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        *words,
    ]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    settings = folder / "JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    log = folder / "lab.log"
    with log.open("w") as file:
        server = subprocess.Popen(command, env=environment, cwd=folder, stdout=file, stderr=file)
    try:
        while "is running at" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        about = folder / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json"
        yield json.loads(about.read_text())["url"]
    finally:
        server.send_signal(signal.SIGTERM)
        server.wait(30)


class Lab:
    def __init__(self, page, url, folder):
        self.page, self.url, self.notebooks = page, url, folder / "ROTE_HOME" / "demo"
        self.errors, self.excused = [], []
        page.set_default_timeout(30_000)
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.panel = page.locator("#rote-panel")

    def excuse(self, *texts):
        """Console errors that are not ours."""
        self.excused += texts

    def write(self, name, *sources):
        kernel = {"name": "python3", "display_name": "Python 3"}
        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, self.notebooks / name)

    def visit(self, path):
        self.page.goto(f"{self.url}{path}{'&' if '?' in path else '?'}token={TOKEN}")
        self.ready()

    def ready(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(
            f"{kernel}?.status === 'idle' && !document.querySelector('#jupyterlab-splash')"
        )

    def command(self, id, **arguments):
        self.page.evaluate("async ([id, a]) => { await jupyterapp.commands.execute(id, a) }", [id, arguments])

    def cell(self, index):
        notebook = self.page.evaluate("jupyterapp.shell.currentWidget.id")
        return self.page.locator(f'[id="{notebook}"] .jp-Cell[data-windowed-list-index="{index}"]')

    def run(self, index, source=None):
        """Run a cell to its end, and give its locator."""
        self.page.evaluate(
            """async ([index, source]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = index;
                if (source) notebook.activeCell.model.sharedModel.setSource(source);
                await notebook.scrollToItem(index);
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            [index, source],
        )
        return self.cell(index)
