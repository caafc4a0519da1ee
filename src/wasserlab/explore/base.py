"""What every explorer does alike: it holds a page's state, and describes the page that shows it.

A subclass declares its controls as parameters, and writes ``compute``: a generator that turns a
snapshot of them into frames. The same object is a dashboard page and a notebook cell.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any, ClassVar
from urllib.parse import parse_qsl

import panel as pn
import param

from ..plots.style import HEIGHT
from . import address
from .controls import Control, control_for
from .figures import Slot
from .layout import News, PageLayout, typeset
from .lessons import CHAPTERS, lessons_of
from .scheduling import Frame, Scheduler, SharedFrames

_LOG = logging.getLogger(__name__)
_STARTING = "Computing", 0.0
_FAULT = Frame(reading="No result for these settings: see the server's log for the fault.")


class Explorer(pn.viewable.Viewer):
    """A live page. Each parameter becomes a control, unless its precedence is negative.

    A control needs a ``label``, and a ``doc`` as its line of help. Numbers need bounds.
    :class:`~wasserlab.explore.controls.Slider` makes a slider over listed values.
    """

    #: The page's name in addresses, and in ``lessons.py``.
    slug: ClassVar[str] = ""
    title: ClassVar[str]
    question: ClassVar[str]
    #: LaTeX, without dollar signs.
    formula: ClassVar[str] = ""
    #: The settings of each of the page's lessons. A preset starts from the defaults.
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    #: Figure names by row.
    grid: ClassVar[tuple[tuple[str, ...], ...]] = ()
    #: How to read each figure.
    guides: ClassVar[dict[str, str]] = {}
    #: The figure whose markers can be used, and whether to "click" or to "drag" them.
    pointer: ClassVar[tuple[str, str] | None] = None
    #: The slider that has a Play button.
    playable: ClassVar[str] = ""

    asked = param.Integer(
        0,
        bounds=(0, 20),
        precedence=-1,
        doc="The number of the question on show. It is no setting.",
    )

    def compute(self, state: Any) -> Iterator[Frame]:
        """Yield frames for ``state``, whose attributes are the parameters' values.

        This runs in a worker thread, so it must not change the page or make figures. It is abandoned
        at the next ``yield`` once a newer request arrives: yield often in slow stages. The message
        of a ``ValueError`` is shown to the visitor. If the address holds the whole state, visitors
        share the frames, so these must depend on ``state`` alone.
        """
        raise NotImplementedError

    def code(self) -> str:
        """Return lines on the public API that print the reading's numbers for the current state."""
        return ""

    def hidden(self) -> set[str]:
        """Name the controls that cannot change the result in the current state."""
        return set()

    def controls(self) -> list[Control]:
        """Describe the controls on show."""
        return [
            control_for(parameter, getattr(self, name)) | {"play": name == self.playable}
            for name, parameter in self._parameters().items()
            if (parameter.precedence or 0) >= 0 and name not in self.hidden()
        ]

    def lesson(self) -> list[Any] | None:
        """Describe the question last asked, and say whether the settings are still its own."""
        lessons = lessons_of(self.slug)
        if not 0 < self.asked <= len(lessons):
            return None
        each = lessons[self.asked - 1]
        unchanged = all(getattr(self, k) == v for k, v in self.preset(each.title).items())
        return [each.title, each.question, each.answer, unchanged]

    def describe(self) -> dict[str, Any]:
        """Return the parts of the view that follow from the state. A subclass may replace some."""
        code = self.code()
        return {
            "address": address.write(self.slug, self._parameters(), self.param.values()),
            "controls": self.controls(),
            "lesson": self.lesson(),
            "pointer": self.pointer,
            "guides": self.guides,
            "formula": self.formula,
            "code": code and f"{code}\n",  # At Python's prompt, a blank line ends a last loop.
        }

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "slug" in vars(cls):
            cls.presets = {each.title: each.settings for each in lessons_of(cls.slug)}

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        #: The newest frame that had a reading.
        self.shown = Frame()
        self._slots: dict[str, Slot] = {}
        self._page: Any = None
        self._scheduler = Scheduler(self._frames, self._draw)
        self._answered, self._warning = 0, ""
        self._progress: tuple[str, float] | None = _STARTING
        self._awaiting_frame = False
        self._absent = {name for row in self.grid for name in row}
        self._stale = {"reading", *self._absent}
        self._own_address = False

    @classmethod
    def settings(cls) -> list[str]:
        """Name the parameters that make up the state."""
        return [name for name in cls.param if name not in ("name", "asked")]

    @classmethod
    def warm_up(cls) -> None:
        """Compile kernels and fill caches for the presets, so that no visitor waits for either."""
        for preset in ({}, *cls.presets.values()):
            list(cls(**preset)._frames())

    def state(self) -> Any:
        """Return a snapshot of the state."""
        return SimpleNamespace(**{name: getattr(self, name) for name in self.settings()})

    def preset(self, name: str) -> dict[str, Any]:
        """Return the settings that a preset makes: the defaults, with its own changes."""
        return {k: type(self).param[k].default for k in self.settings()} | self.presets[name]

    def use_preset(self, name: str) -> None:
        """Make a preset's settings, and ask its question, which stays until another is asked."""
        self.param.update(self.preset(name), asked=list(self.presets).index(name) + 1)

    def read_query(self, query: Mapping[str, str]) -> list[str]:
        """Take the state from an address's query, and keep the browser's address equal to it.

        Show, and return, a note on each unusable value.
        """
        values, notes = address.read(self._parameters(), query)
        self._own_address = True
        self.param.update(values)
        self.warn(" ".join(notes))
        return notes

    def warn(self, text: str) -> None:
        """Show plain text prominently above the figures, until the visitor's next action."""
        self._warning = text
        self._publish()

    def receive(self, message: Mapping[str, Any]) -> None:
        """Act on what a visitor did. A ``ValueError`` becomes a warning on the page."""
        match message:
            case {"set": str(name), "value": str(text)} if name in self._parameters():
                self.param.update({name: address.parse(self.param[name], text)})
            case {"preset": str(name)} if name in self.presets:
                self.use_preset(name)
            case {"address": str(query)}:
                self.read_query(dict(parse_qsl(query.removeprefix("?"))))

    def close(self) -> None:
        """Stop computing, and let go of whatever outlives a page."""
        self._scheduler.stop()

    def __panel__(self) -> Any:
        if self._page is None:
            chapter = CHAPTERS.get(self.slug)
            outline = {
                "question": self.question,
                "notebook": chapter.notebook if chapter else "",
                "grid": self.grid,
                "presets": list(self.presets),
                "ownsAddress": self._own_address,
            }
            self._slots = {name: Slot() for row in self.grid for name in row}
            boxes = [slot.box for slot in self._slots.values()]
            size = {"sizing_mode": "stretch_width", "margin": 0}
            self._page = PageLayout(outline=outline, news=News(), figures=boxes, **size)
            self._page.on_msg(self._on_message)
            self.param.watch(self._on_change, self.settings())
            self._start()
        return self._page

    def _start(self) -> None:
        document = pn.state.curdoc
        if document is None or not document.session_context:
            self._scheduler.run_now()  # A notebook's output must be whole when its cell ends.
            return
        self._scheduler = Scheduler(self._frames, self._draw, document)
        self._publish()
        document.on_session_destroyed(partial(_close, self))
        pn.state.onload(self._scheduler.start)

    def _parameters(self) -> dict[str, Any]:
        return {name: type(self).param[name] for name in (*self.settings(), "asked")}

    def _on_message(self, event: Any) -> None:
        """The message counts as answered only once the view shows all that it did."""
        with pn.io.hold():
            if not event.data.get("continued"):
                self._warning = ""
            try:
                self.receive(event.data)
            except ValueError as error:
                self._warning = str(error)
            finally:
                self._answered = event.data["number"]
                if not self._awaiting_frame:  # Otherwise that frame carries the answer.
                    self._publish()

    def _on_change(self, *_: Any) -> None:
        self._stale, self._progress = {"reading", *self._slots}, _STARTING
        self._awaiting_frame = True
        self._scheduler.request()

    def _frames(self) -> Iterator[Frame]:
        return self._without_errors(self.state())

    def _without_errors(self, state: Any) -> Iterator[Frame]:
        try:
            if all(map(address.in_address, self._parameters().values())):
                yield from _shared_frames(type(self), **vars(state))  # type: ignore[arg-type]
            else:
                yield from self.compute(state)
        except ValueError as error:
            yield Frame(reading=f"No result for these settings: {error}")
        except Exception:
            _LOG.exception("%s failed for %s", self.title, state)
            yield _FAULT

    def _draw(self, frame: Frame) -> None:
        if frame.reading:
            self.shown = frame
            self._stale.discard("reading")
        for name, recipe in frame.figures.items():
            self._draw_figure(name, recipe)
        self._progress, self._awaiting_frame = frame.progress, False
        if frame.progress is None:  # A figure that this request did not draw belongs to another.
            self._absent |= self._stale
        self._publish()

    def _draw_figure(self, name: str, recipe: partial[Any]) -> None:
        try:
            self._slots[name].show(recipe)
        except Exception:
            _LOG.exception("%s could not draw %s for %s", self.title, name, self.state())
            self._warning = "A figure could not be drawn: see the server's log for the fault."
        else:
            self._stale.discard(name)
            self._absent.discard(name)

    def _publish(self) -> None:
        if self._page is None:
            return
        view: dict[str, Any] = self.describe() | {
            "answered": self._answered,
            "warning": self._warning,
            "reading": self.shown.reading,
            "cautions": list(self.shown.cautions),
            "notes": list(self.shown.notes),
            "table": [list(row) for row in self.shown.table],
            "progress": self._progress,
            "stale": sorted(self._stale),
            "absent": sorted(self._absent),
            "tall": {name: s.height for name, s in self._slots.items() if s.height > HEIGHT},
        }
        self._page.formula = typeset(view.pop("formula"))
        self._page.news.view = view


@lru_cache(maxsize=256)
def _shared_frames(page: type[Explorer], /, **state: Any) -> SharedFrames:
    """A page of its own does the work, so that the cache keeps no visitor's page alive."""
    return SharedFrames(partial(page().compute, SimpleNamespace(**state)))


def _close(explorer: Explorer, _context: Any) -> None:
    explorer.close()
