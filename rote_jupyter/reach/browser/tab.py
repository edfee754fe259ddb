"""One tab: going somewhere, acting on an element, and reading what is there."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import msgspec
from playwright.async_api import Dialog, Error, Locator, Page, Request, Response

from ...errors import NotFound
from . import elements
from .messages import Answer, Ask

QUIET_SECONDS = 0.15
"""A page has settled when it has fetched and changed nothing for this long."""
SETTLE_SECONDS = 5
APPEAR_SECONDS = 3
"""For an element that is not there yet."""

_READ = Path(__file__).with_name("read.js").read_text("utf-8")
_STILL = """(ms) => new Promise((done) => {
  const changes = new MutationObserver(() => { changes.disconnect(); done(false); });
  changes.observe(document, { childList: true, characterData: true, subtree: true });
  setTimeout(() => { changes.disconnect(); done(true); }, ms);
})"""


class Tab:
    def __init__(self, page: Page) -> None:
        self._pages: list[Page] = []
        self._fetching: set[Request] = set()
        self._fetched_at = 0.0
        self._dialogs: list[str] = []
        self._errors: list[str] = []
        self.status: int | None = None
        """Of the last document that the present step loaded."""
        self.acting = False
        self._follow(page)

    @property
    def page(self) -> Page:
        """The newest window that it opened, until that closes."""
        return next((page for page in reversed(self._pages) if not page.is_closed()), self._pages[0])

    def _follow(self, page: Page) -> None:
        self._pages.append(page)
        self._fetched_at = time.monotonic()
        page.on("popup", lambda popup: self._follow(popup) if self.acting else None)
        page.on("dialog", self._answer)
        page.on("pageerror", lambda error: self._errors.append(error.message))
        page.on("request", self._started)
        page.on("requestfinished", self._finished)
        page.on("requestfailed", self._finished)
        page.on("response", self._responded)

    def _started(self, request: Request) -> None:
        if request.resource_type in ("document", "xhr", "fetch", "script"):
            self._fetching.add(request)

    def _finished(self, request: Request) -> None:
        if request in self._fetching:
            self._fetching.discard(request)
            self._fetched_at = time.monotonic()

    def _responded(self, response: Response) -> None:
        if response.request.is_navigation_request() and response.frame.parent_frame is None:
            self.status = response.status

    async def _answer(self, dialog: Dialog) -> None:
        """Only a confirmed action says yes to "Are you sure?"."""
        self._dialogs.append(dialog.message)
        with suppress(Error):
            await (dialog.accept() if self.acting or dialog.type == "beforeunload" else dialog.dismiss())

    def begin(self) -> None:
        self.status, self.acting = None, False
        self._fetching.clear()  # what was pending at the last step's end is a long poll

    async def go(self, ask: Ask) -> None:
        self._errors.clear()
        await self.page.goto(ask.url, wait_until="domcontentloaded", timeout=ask.seconds * 1000)

    async def find(self, ask: Ask) -> Locator:
        assert ask.element
        roles = elements.FIELDS if ask.op == "type" else elements.CLICKABLE | elements.FIELDS
        deadline = time.monotonic() + min(ask.seconds, APPEAR_SECONDS)
        while True:
            try:
                found = elements.find(await self.page.aria_snapshot_json(), ask.element, roles)
                break
            except NotFound:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.1)
        alike = self.page.get_by_role(cast("Any", found.role), name=found.name, exact=True)
        return alike.nth(found.nth - 1) if found.nth else alike

    async def act(self, element: Locator, ask: Ask) -> None:
        """`acting` is set from the moment that the page may have been touched."""
        timeout = ask.seconds * 1000
        if ask.op == "click":
            await element.click(trial=True, timeout=timeout)
            self.acting = True
            await element.click(timeout=timeout)
            return
        if await element.evaluate("(field) => field.tagName === 'SELECT'"):
            labels = await element.evaluate("(field) => [...field.options].map((option) => option.label)")
            if ask.text not in labels:
                raise NotFound(f"{ask.element} has no such option. It has: {', '.join(labels[:30])}")
            self.acting = True
            await element.select_option(label=ask.text, timeout=timeout)
        else:
            await element.fill(ask.text, timeout=timeout)
            self.acting = True
        if ask.submit:
            await element.press("Enter", timeout=timeout)

    async def settle(self, ask: Ask) -> None:
        if ask.op not in ("snapshot", "extract"):
            deadline = time.monotonic() + min(ask.seconds, SETTLE_SECONDS)
            while time.monotonic() < deadline and not await self._is_quiet():
                await asyncio.sleep(0.02)
        if ask.wait:
            await (
                self.page.get_by_text(ask.wait)
                .filter(visible=True)
                .first.wait_for(timeout=ask.seconds * 1000)
            )

    async def _is_quiet(self) -> bool:
        start = time.monotonic()
        with suppress(Error):  # the document was replaced meanwhile
            still = not self._fetching and await self.page.evaluate(_STILL, QUIET_SECONDS * 1000)
            return still and not self._fetching and self._fetched_at < start
        return False

    async def snapshot(self) -> Answer:
        page = self.page
        tree, read, passwords, screenshot = await asyncio.gather(
            page.aria_snapshot_json(),
            page.evaluate(_READ),
            page.locator("input[type=password]").evaluate_all("(all) => all.map((field) => field.value)"),
            self._screenshot(),
        )
        for node in elements.nodes(tree):
            _hide_passwords(node, list(filter(None, passwords)))
        read = msgspec.json.decode(read)
        for table in read["tables"]:
            table["rows"] = [dict(zip(table["columns"], row, strict=True)) for row in table.pop("cells")]
        listed = elements.listed(tree, read["base"])
        body = {
            "url": page.url,
            "title": read["title"],
            "text": read["text"],
            "links": [{"text": one["text"], "url": one["url"]} for one in listed if "url" in one],
            "tables": read["tables"],
            "elements": listed,
            "tree": tree,
            "dialogs": self._dialogs,
            "errors": self._errors[-100:],
        }
        self._dialogs = []
        return Answer(page=msgspec.Raw(msgspec.json.encode(body)), screenshot=screenshot, url=page.url)

    async def _screenshot(self) -> bytes:
        """A font that never loads holds it up, which is no reason to lose the page."""
        with suppress(Error):
            return await self.page.screenshot(type="jpeg", quality=70, timeout=5000)
        return b""

    async def close(self) -> None:
        for page in self._pages:
            await page.close()


def _hide_passwords(node: dict[str, Any], passwords: list[str]) -> None:
    """A field's value is its text, and is also part of the name of a table cell that holds it."""
    if not passwords:
        return
    if node["role"] == "textbox" and node.get("text") in passwords:
        node["text"] = "••••"
    elif "name" in node and any(one["role"] == "textbox" for one in elements.nodes(node.get("children", []))):
        for password in passwords:
            node["name"] = node["name"].replace(password, "••••")
