"""The kernel's end of every live view: it builds outputs, and answers the questions that they ask.

An output always has a static form. Where a person is watching it has a live one too, which the
JupyterLab extension shows if it is there, and an ipywidget otherwise.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..errors import RoteError

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from ..api.session import Session
    from .views.base import Reply, View

MIME = "application/vnd.rote.view.v1+json"
TARGET = "rote"
KEPT = 2000
"""Views that still answer; older ones ask to be run again."""

_shown: dict[str, View] = {}


def keep(view: View) -> None:
    _shown[view.key] = view
    if len(_shown) > KEPT:
        _shown.pop(next(iter(_shown)), None)


def answer(view: View | None, question: dict[str, Any]) -> Reply:
    """`view` is whom to ask, unless the question names a view that has been shown."""
    arguments = dict(question)
    view = _shown.get(arguments.pop("view", ""), view)
    if view is None:
        return {"error": "This output is from an earlier kernel. Run its cell again to explore it."}
    try:
        reply: Reply = getattr(view, "ask_" + arguments.pop("ask"))(**arguments)
    except RoteError as error:
        return {"error": str(error)}
    except Exception as error:  # a comm has no cell for a traceback, and its view waits for a reply
        return {"error": f"{type(error).__name__}: {error}"}
    return reply


class Link:
    def __init__(self, shell: InteractiveShell, session: Session) -> None:
        self.shell = shell
        self.session = session
        self.has_panel = False

    @property
    def watched(self) -> bool:
        """nbclient and papermill take no input, and would save each widget's state for nobody."""
        return bool(getattr(getattr(self.shell, "kernel", None), "_allow_stdin", False))

    def bundle(self, view: View, *, widget: bool = True) -> dict[str, Any]:
        data = view.static()
        if self.watched and (live := view.live()) is not None:
            keep(view)
            data[MIME] = live
            if widget and not self.has_panel:
                from .widget import ViewWidget

                shown = ViewWidget(view, data.get("text/html") or data["image/svg+xml"], live)
                data = shown._repr_mimebundle_()[0] | data  # type: ignore[index]
        return data

    def announce(self) -> None:
        """Open the comm that the JupyterLab extension listens for."""
        if self.watched:
            from comm import create_comm

            self.comm = create_comm(target_name=TARGET)
            self.comm.on_msg(self._receive)

    def _receive(self, message: dict[str, Any]) -> None:
        from .views.panel import PanelView

        self.has_panel = True
        data = message["content"]["data"]
        question = data["question"]
        panel = PanelView(self.session, None) if question.get("view") == PanelView.KEY else None
        self.comm.send({"serial": data["serial"], "reply": answer(panel, question)})
