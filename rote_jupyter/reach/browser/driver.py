"""The keeper's browser, and its answer to each thing that it is asked."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress

from playwright.async_api import Browser, BrowserContext, Error, Playwright, TimeoutError, async_playwright

from ...errors import NotFound, RoteError
from .client import NO_PAGE
from .history import History
from .messages import Answer, Ask
from .tab import Tab

KEPT_TABS = 6
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


class Driver:
    def __init__(self) -> None:
        self.history: History[Tab] = History()
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._context: BrowserContext | None = None

    async def answer(self, ask: Ask) -> Answer:
        try:
            if ask.op == "navigate":
                return await self._navigate(ask)
            if not self.history.state:
                raise NotFound(NO_PAGE)
            if ask.op == "recalled":
                assert ask.move
                self.history.recalled(ask.move)
                return Answer()
            if ask.element:
                return await (self._act(ask) if ask.move else self._situate(ask))
            if tab := self.history.showing():
                tab.begin()
                return await self._look(tab, ask)
            return self.history.kept()
        except (RoteError, Error) as error:
            return Answer(error=_reason(error, ask))

    async def _navigate(self, ask: Ask) -> Answer:
        context, history = await self._open(), self.history
        tab = history.spare() or Tab(await context.new_page())
        history.opened(tab, ask.url)
        if len(history.trails) > KEPT_TABS:
            await self._drop(next(iter(history.trails)))
        tab.begin()
        try:
            await tab.go(ask)
        except BaseException:
            history.state = ""
            await self._drop(tab)
            raise
        return await self._look(tab, ask)

    async def _drop(self, tab: Tab) -> None:
        del self.history.trails[tab]
        await tab.close()

    async def _situate(self, ask: Ask) -> Answer:
        """Nobody is asked to confirm an action whose element is not there."""
        move = self.history.plan(repr((ask.op, ask.element, ask.text, ask.submit)), ask.cell, ask.run)
        try:
            tab = self.history.tab_for(move)
        except NotFound:
            return Answer(move=move)  # it may have been sent already; if not, sending it will say why not
        secret = False
        if not self.history.knows(move):
            secret = await (await tab.find(ask)).evaluate("(field) => field.type === 'password'")
        return Answer(move=move, url=tab.page.url, secret=secret)

    async def _act(self, ask: Ask) -> Answer:
        assert ask.move
        tab = self.history.tab_for(ask.move)
        tab.begin()
        try:
            try:
                await tab.act(await tab.find(ask), ask)
            finally:
                if tab.acting:
                    self.history.sent(tab, ask.move)
            answer = await self._look(tab, ask)
            answer.unknown = bool(answer.error) and (answer.status or 0) not in range(400, 500)
            return answer
        except Error as error:
            return Answer(error=_reason(error, ask), unknown=tab.acting)
        finally:
            tab.acting = False

    async def _look(self, tab: Tab, ask: Ask) -> Answer:
        error = None
        try:
            await tab.settle(ask)
        except TimeoutError:
            error = f"the text {ask.wait!r} did not appear within {ask.seconds:g} s"
        try:
            seen = await tab.snapshot()
        except Error:  # a script sent the page elsewhere just then
            await tab.page.wait_for_load_state("domcontentloaded")
            seen = await tab.snapshot()
        self.history.keep(seen)
        if (tab.status or 0) >= 400:
            error = f"HTTP {tab.status}"
        elif seen.url.startswith("chrome-error:"):
            error = "the next page did not load"
        return Answer(
            page=seen.page, screenshot=seen.screenshot, url=seen.url, status=tab.status, error=error
        )

    async def _open(self) -> BrowserContext:
        if not (self._browser and self._context and self._browser.is_connected()):
            self._playwright = self._playwright or await async_playwright().start()
            self._browser, self.history = await _launch(self._playwright), History()
            self._context = await self._browser.new_context(accept_downloads=False)
        return self._context

    async def close(self) -> None:
        if self._playwright:
            await self._playwright.stop()


async def _launch(playwright: Playwright) -> Browser:
    own = playwright.chromium.executable_path
    program = own if os.path.exists(own) else next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if not program:
        raise NotFound("There is no Chromium. Put one on PATH, or run: playwright install chromium")
    if os.name != "posix" or os.getuid():
        with suppress(Error):  # most containers forbid the sandbox, and Chromium refuses it to root
            return await playwright.chromium.launch(executable_path=program, chromium_sandbox=True)
    return await playwright.chromium.launch(executable_path=program)


def _reason(error: Exception, ask: Ask) -> str:
    if isinstance(error, RoteError):
        return str(error)
    if isinstance(error, TimeoutError):
        what = f"{ask.element} stayed disabled or covered, or the page did not answer" if ask.element else ""
        return f"{what or 'the page did not load'} within {ask.seconds:g} s (see --timeout)"
    reason = re.sub(r"^\w+\.\w+: ", "", str(error).partition("\n")[0])
    return "it is a file to download, not a page. Use GET" if "Download is starting" in reason else reason
