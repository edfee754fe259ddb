"""Views as ipywidgets, for front ends without the JupyterLab extension: VS Code, Colab, a remote kernel."""

from __future__ import annotations

from typing import Any

import anywidget
import traitlets

from .live import answer
from .views.base import View, asset


class ViewWidget(anywidget.AnyWidget):
    """Carries only a loader, as some front ends save every widget's state. A page fetches the rest once."""

    _esm = asset("loader.js")
    still = traitlets.Unicode().tag(sync=True)
    live = traitlets.Dict().tag(sync=True)

    def __init__(self, view: View, still: str, live: dict[str, str]) -> None:
        super().__init__(still=still, live=live)
        self.view = view
        self.on_msg(self._receive)

    def _receive(self, _: object, content: dict[str, Any], buffers: object) -> None:
        question = content["question"]
        if question["ask"] == "code":
            style = "".join(map(asset, ("card.css", "live.css")))
            reply: dict[str, Any] = {"script": asset("views.js"), "style": style}
        else:
            reply = answer(self.view, question)
        self.send({"serial": content["serial"], "reply": reply})
