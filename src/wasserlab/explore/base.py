"""What every explorer does alike: controls, presets, the URL, and computing off the event loop.

A subclass declares its controls as parameters, and writes ``compute``: a generator that turns a
snapshot of them into frames. The same object is a dashboard page and a notebook cell.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from html import escape
from types import SimpleNamespace
from typing import Any, ClassVar
from urllib.parse import urlencode

import panel as pn
import ziamath
from panel.io.state import set_curdoc

from .controls import in_url, parse, widget_for
from .figures import Slot

_LOG = logging.getLogger(__name__)
_PAINT_SECONDS = 0.15  # Refining waits this long, to leave the cores to the first picture.
_TEXT = {"font-size": "15px", "line-height": "1.35"}


@dataclass(frozen=True)
class Frame:
    """What to show next. Figures that it does not name, and an empty reading, stay as they are.

    ``figures`` maps a name to ``functools.partial(plot_function, *data)``. The function is called
    on the event loop, and only if it or its arguments changed: arrays and results are compared by
    identity, so cached stages cost no redraw. While the function and its layers' types and labels
    stay the same, only data are sent, so keep changing numbers in titles and out of legends.

    ``reading`` says the result in a sentence or two of plain text. ``progress`` is a label and a
    share from 0 to 1, for a frame that more will follow.
    """

    figures: Mapping[str, partial[Any]] = field(default_factory=dict)
    reading: str = ""
    progress: tuple[str, float] | None = None


class Explorer(pn.viewable.Viewer):
    """A live page. Each parameter with a label becomes a control, unless its precedence is negative.

    Numbers need bounds. :class:`~wasserlab.explore.controls.Steps` makes a slider over listed values.
    """

    title: ClassVar[str]
    question: ClassVar[str]
    #: LaTeX, without dollar signs.
    formula: ClassVar[str] = ""
    #: Each preset starts from the defaults.
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    #: Figure names by row. Two rows of this height fit a 1280×720 projector.
    grid: ClassVar[tuple[tuple[str, ...], ...]] = ()
    row_height: ClassVar[int] = 250

    def compute(self, state: Any) -> Iterator[Frame]:
        """Yield frames for ``state``, whose attributes are the parameters' values.

        This runs in a worker thread, so it must not read or change the page. It is abandoned at the
        next ``yield`` once a newer request arrives: yield often in slow stages. The message of a
        ``ValueError`` is shown to the visitor.
        """
        raise NotImplementedError

    def attach(self, name: str, figure: Any) -> None:
        """Hook streams, such as ``Tap``, to the ``DynamicMap`` that was just made for a figure.

        Subscribe through :meth:`listen`.
        """

    def hidden(self) -> set[str]:
        """Name the controls that cannot change the result in the current state."""
        return set()

    def extra_controls(self) -> list[Any]:
        """Return Panel objects to place under the controls, such as a player or a button."""
        return []

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self._request = self._shown = 0
        self._running = False
        self._streams: dict[Any, Any] = {}
        self._document: Any = None
        self._location: Any = None
        self._view: Any = None
        self._slots = {n: Slot(n, self.attach, self.row_height) for r in self.grid for n in r}
        self._note = _Text(visible=False, css_classes=["note"], styles=_TEXT)
        self._reading = _strip("reading", 62, "Computing…")
        self._status = _strip("status", 22)

    @classmethod
    def settings(cls) -> list[str]:
        """Name the parameters that make up the state."""
        return [name for name in cls.param if name != "name"]

    @classmethod
    def warm_up(cls) -> None:
        """Compile kernels and fill caches, so that the first visitor waits for neither."""
        cls().__panel__().get_root()
        for preset in cls.presets.values():
            page = cls(**preset)
            next(page.compute(page.state()), None)

    def state(self) -> Any:
        """Return a snapshot of the state."""
        return SimpleNamespace(**{name: getattr(self, name) for name in self.settings()})

    def use_preset(self, name: str, *_: Any) -> None:
        """Set the state to the defaults with one preset's changes."""
        defaults = {name: type(self).param[name].default for name in self.settings()}
        self.param.update(defaults | self.presets[name])

    def read_query(self, query: Mapping[str, str]) -> list[str]:
        """Take the state from a URL's query. Show, and return, a note on each unusable value."""
        values, notes = {}, []
        for name, text in query.items():
            try:
                if name not in self.settings() or not in_url(self.param[name]):
                    raise ValueError("this page has no such control")
                values[name] = parse(self.param[name], text)
            except ValueError as error:
                notes.append(f"The address's {name[:40]}={text[:40]} was ignored: {error}.")
        self.param.update(values)
        self.warn(" ".join(notes[:5]))
        return notes

    def warn(self, text: str) -> None:
        """Show plain text prominently above the figures, or nothing if it is empty."""
        box = '<div role="alert" style="background:#FFF1D6;padding:6px 10px">{}</div>'
        self._note.param.update(object=box.format(escape(text)), visible=bool(text))

    def listen(self, stream: Any, method: Callable[..., None]) -> None:
        """Call ``method`` with a stream's values, replacing the stream that it listened to before."""
        # HoloViews keeps streams in a global registry, which must not keep a closed page alive.
        if old := self._streams.get(method):
            old.clear()
            old.source = None
        self._streams[method] = stream
        stream.add_subscriber(method)

    def follow(self, location: Any, slug: str) -> None:
        """Keep the browser's address equal to the state, so that any state can be shared."""
        self._location, self._slug = location, slug

    def close(self, *_: Any) -> None:
        """Stop computing, and let go of whatever outlives a page."""
        self._request = self._shown = -1
        for stream in self._streams.values():
            stream.clear()
            stream.source = None
        self._streams.clear()

    def __panel__(self) -> Any:
        if self._view is None:
            self._view = self._layout()
            document = pn.state.curdoc
            if document is not None and document.session_context:
                self._document = document
                document.on_session_destroyed(partial(_close, self))
                self._refresh()
            else:  # A notebook's output must be whole when its cell ends.
                self._draw_all()
            self.param.watch(self._refresh, self.settings())
        return self._view

    def _layout(self) -> Any:
        self._controls = {
            name: widget_for(self.param[name])
            for name in self.settings()
            if (self.param[name].precedence or 0) >= 0
        }
        self._hide_idle_controls()
        wide = {"sizing_mode": "stretch_width"}
        side = [*self._controls.values(), *self.extra_controls()]
        for name in self.presets:
            button = pn.widgets.Button(label=name, margin=(3, 10), css_classes=["preset"], **wide)
            button.on_click(partial(self.use_preset, name))
            side.append(button)
        heading = f'<h2 style="margin:0;font-size:20px">{escape(self.question)}</h2>'
        rows = [pn.Row(*(self._slots[n].pane for n in names), **wide) for names in self.grid]
        formula = pn.pane.HTML(_typeset(self.formula), margin=(8, 10, 0, 10), **wide)
        main = pn.Column(self._note, self._reading, *rows, formula, **wide)
        return pn.Column(
            pn.pane.HTML(heading, margin=(4, 10), **wide),
            pn.Row(
                pn.Column(*side, self._status, width=250, styles={"font-size": "14px"}),
                main,
                **wide,
            ),
            **wide,
        )

    def _hide_idle_controls(self) -> None:
        hidden = self.hidden()
        for name, widget in self._controls.items():
            widget.visible = name not in hidden

    def _frames(self, state: Any) -> Iterator[Frame]:
        try:
            yield from self.compute(state)
        except ValueError as error:
            yield Frame(reading=f"No result for these settings: {error}")
        except Exception:
            _LOG.exception("%s failed for %s", self.title, state)
            yield Frame(reading="No result for these settings: see the server's log for the fault.")

    def _draw_all(self) -> None:
        for frame in self._frames(self.state()):
            self._draw(frame)

    def _refresh(self, *_: Any) -> None:
        self._request += 1
        self._hide_idle_controls()
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:  # A plain script.
            self._draw_all()
            return
        if not self._running:
            self._running = True
            self._task = loop.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        """Serve the newest request only: older ones are dropped, so there is never a backlog."""
        try:
            while self._shown != self._request:
                request, frames = self._request, self._frames(self.state())
                pause = _PAINT_SECONDS
                while request == self._request:
                    step = asyncio.ensure_future(asyncio.to_thread(next, frames, None))
                    if not (await asyncio.wait([step], timeout=0.4))[0] and not self._status.object:
                        await self._on_page(request, Frame(progress=("Computing", 0)))
                    frame = await step
                    await self._on_page(request, frame or Frame())
                    if frame is None:
                        self._shown = request if request == self._request else self._shown
                        break
                    if frame.figures and frame.progress and request == self._request:
                        await asyncio.sleep(pause)
                        pause = 0
        finally:
            self._running = False

    async def _on_page(self, request: int, frame: Frame) -> None:
        """Draw under the document's lock, if no newer request has come by then."""
        done = asyncio.Event()

        def draw() -> None:
            try:
                if request == self._request:
                    self._draw(frame)
            finally:
                done.set()

        while self._document is not None and request == self._request and _loading(self._document):
            await asyncio.sleep(0.02)
        if self._document is None or request != self._request:
            draw()
            return
        self._document.add_next_tick_callback(partial(_in_document, self._document, draw))
        await asyncio.wait([asyncio.ensure_future(done.wait())], timeout=60)
        done.set()

    def _draw(self, frame: Frame) -> None:
        # New models make Bokeh walk the whole page. Freezing walks it once, but even for none.
        first = any(self._slots[name].figure is None for name in frame.figures)
        with pn.io.hold(self._document, freeze=first):
            for name, recipe in frame.figures.items():
                self._slots[name].show(recipe)
            if frame.reading:
                self._reading.object = f'<div role="status">{escape(frame.reading)}</div>'
            self._status.object = _progress_bar(*frame.progress) if frame.progress else ""
            if self._location is not None:
                self._location.search = self._search()

    def _search(self) -> str:
        changed = {
            name: getattr(self, name)
            for name in self.settings()
            if in_url(self.param[name]) and getattr(self, name) != type(self).param[name].default
        }
        return "?" + urlencode({"page": self._slug} | changed)


def _close(explorer: Explorer, _context: Any) -> None:
    explorer.close()


def _loading(document: Any) -> bool:
    """Say whether a browser has fetched the page but not yet shown it: Panel then drops changes."""
    session = getattr(document.session_context, "session", None)
    with set_curdoc(document):
        return bool(session and session.connection_count and not pn.state.loaded)


def _in_document(document: Any, function: Callable[[], None]) -> None:
    with set_curdoc(document):
        function()


class _Text(pn.pane.HTML):
    """Sends only its new words. Panel's pane also resends style sheets: in a notebook, from a CDN."""

    def _update(self, ref: str, model: Any) -> None:
        model.text = self._transform_object(self.object)["object"]


def _strip(name: str, height: int, text: str = "") -> Any:
    """Return a text pane of fixed height, so that new words do not move the figures."""
    size = {"height": height, "sizing_mode": "stretch_width", "margin": (0, 10)}
    return _Text(text, css_classes=[name], styles=_TEXT, disable_math=True, **size)


def _progress_bar(label: str, share: float) -> str:
    value = f' value="{share:.2f}"' if share else ""
    return f'<label><progress{value} style="width:70px"></progress> {escape(label)}</label>'


@cache
def _typeset(latex: str) -> str:
    """Set a formula as outlines on the server, so that the browser needs no script or font."""
    if not latex:
        return ""
    svg = ziamath.Latex(latex, size=17, inline=True).svg()
    return f'<div role="img" aria-label="{escape(latex)}" style="text-align:center">{svg}</div>'
