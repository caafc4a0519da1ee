"""The Your data page: upload files, choose columns, scan or compare, and take the report away."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from shutil import rmtree
from typing import Any
from uuid import uuid4

import numpy as np
import param

from .._options import OPTIONS
from .._spelling import as_labels, options_in
from ..clouds import Clouds
from ..datasets import synthetic_cohort
from ..io.formats import FORMATS
from ..io.limits import MAX_UPLOAD_BYTES
from ..workflows.ranking import lay_out, rank_clouds
from ..workflows.report import Outcome, Report
from ..workflows.scan import Scan
from .base import Explorer
from .calls import COMPARE, SCAN, Preview
from .choices import (
    NO_TRANSFORM,
    SWITCH,
    call_for,
    files_to_look_at,
    labels,
    obstacle,
    offered,
    private_controls,
)
from .controls import Control
from .examples import EXAMPLES
from .job import Job
from .scheduling import Frame
from .uploads import DATA, REFERENCE, SHEET, Upload, Uploads

_WELCOME = (
    f"Drop a table with one point a row, or one file for each sample ({', '.join(FORMATS)}), "
    f"up to {MAX_UPLOAD_BYTES // 10**6} MB in all. Only you can see the files, and they "
    "are deleted when you leave."
)
# Each area's parameter, heading and help.
_AREAS = {
    DATA: ("files", "Data.", "Drop the files to examine here."),
    REFERENCE: ("reference", "Reference.", "Files known to be normal. A scan can do without."),
    SHEET: ("samples", "Sample sheet.", "Optional: each sample's name, subject and batch."),
}
_FORMULAS = {
    SCAN: r"\text{score}(\mu) = \mathrm{SW}_2(\mu,\ \text{neighbour number}\ k)",
    COMPARE: r"p = \frac{1 + \text{toys at least as extreme as the data}}{1 + \text{toys}}",
}
_CANCELLED = "The run was cancelled."
# A report's figures take these places in turn, after the map.
_PLACES = tuple(map(str, range(1, 20)))
# What a message asks for in Python, and the same in the words of the page's menus.
_IN_MENUS = {
    "`transform='none'`": "`arcsinh='none'`",
    "`decorrelate=True`": "`decorrelate='(jet mass)'`",
    **{
        f"`{name}=True`": f"`{name}='yes'`" for name in ("standardize", "compensate", "match_sizes")
    },
    **{
        f"`{name}=False`": f"`{name}='no'`" for name in ("standardize", "compensate", "match_sizes")
    },
}


@dataclass(frozen=True)
class Shown:
    """What belongs to a frame besides its words: the options that they name, and the report's text."""

    preview: Preview
    named: set[str]
    guides: Mapping[str, str] = field(default_factory=dict)
    sections: Sequence[Any] = ()


def _declared(name: str) -> dict[str, str]:
    """Return the label and the help of an option's control."""
    return {"label": OPTIONS[name].label, "doc": OPTIONS[name].help}


class YourDataExplorer(Explorer):
    """``wasserlab scan`` and ``wasserlab compare`` on a visitor's own files."""

    slug = "your-data"
    title = "Your data"
    question = "Which of your own samples are odd, and do two groups differ?"
    grid = (("map", *_PLACES),)
    pointer = "map", "click"

    task = param.Selector(
        objects={"scan: which are odd?": SCAN, "compare: do they differ?": COMPARE},
        label="Task",
        doc="A scan ranks each cloud. A comparison tests all the data against the reference.",
    )
    arcsinh = param.Selector(
        objects={
            "automatic": 0,
            "none": NO_TRANSFORM,
            "arcsinh(x/5), mass cytometry": 5,
            "arcsinh(x/150), flow": 150,
        },
        label="Transform",
        doc="Automatic puts a cytometer's channels on normal scores, and leaves other columns alone.",
    )
    standardize = param.Selector(objects=SWITCH, **_declared("standardize"))
    jets = param.Boolean(False, **_declared("jets"))
    compensate = param.Selector(objects=SWITCH, **_declared("compensate"))
    event_weights = param.Boolean(True, **_declared("event_weights"))
    drop_missing = param.Boolean(False, **_declared("drop_missing"))
    encoding = param.Selector(
        objects={
            "UTF-8": "utf-8",
            "Windows (cp1252)": "cp1252",
            "Latin-1": "latin-1",
            "UTF-16": "utf-16",
            "Mac Roman": "mac-roman",
        },
        **_declared("encoding"),
    )
    choices = param.Dict({}, precedence=-1, doc="What the other options' controls hold, by name")
    files = param.Parameter((), precedence=-1, doc="The uploads to examine")
    reference = param.Parameter((), precedence=-1, doc="The normal uploads")
    samples = param.Parameter((), precedence=-1, doc="The uploaded sheet")
    arriving = param.Parameter(False, precedence=-1, doc="Whether a drop has more files to come")
    reading = param.Parameter(None, precedence=-1, doc="The job that previews these settings")
    stage = param.Parameter(None, precedence=-1, doc="The run of these settings, or why it ended")
    chosen = param.Parameter(None, precedence=-1, doc="The circled cloud, if not the oddest")

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.uploads = Uploads()
        self._out = self.uploads.path / "out"
        self._passing: dict[str, Any] = {}
        self._refused: list[str] = []
        self._chosen_for: set[Upload] = set()
        self._example_code = ""
        self._example: set[Upload] = set()
        inputs = [name for name in self.settings() if name not in ("reading", "stage", "chosen")]
        self.param.watch(self._read_again, inputs)

    def compute(self, state: Any) -> Iterator[Frame]:
        if state.reading is None:
            yield Frame(reading="Receiving the files…" if state.arriving else _WELCOME)
            return
        while not state.reading.done.wait(0.2):
            yield Frame(progress=("Reading", state.reading.progress[1]))
        preview = state.reading.result or Preview(fault=f"Not read: {state.reading.error}.")
        job, frame = state.stage, partial(_frame, state.task, preview)
        if (read := preview.report) is None:
            yield frame(preview.fault)
            return
        inputs = f"Read {'; '.join(read.inputs.values())}."
        if not isinstance(job, Job):
            yield frame(f"{job or inputs} Check the choices, then run.", read)
            return
        while not job.done.wait(0.2):
            yield frame(f"{inputs} Running…", read).then(Frame(progress=job.progress))
        if job.result is None:
            yield frame(f"No result: {job.error}.", read)
        else:
            yield _result_frame(state.task, preview, job.result, state.chosen)

    @classmethod
    def warm_up(cls) -> None:
        # Clouds of unequal size, because those need the compiled kernels.
        cohort = synthetic_cohort(6, 1, cells=20).clouds
        ranking = rank_clouds(Clouds([c.points[i:] for i, c in enumerate(cohort)]), n_jobs=1)
        ranking.explain(0)
        lay_out(ranking, n_jobs=1)

    def controls(self) -> list[Control]:
        task, *others = super().controls()
        if not (self.files and (shown := self.shown.found)):
            return [task, *others]
        return [task, *private_controls(self, shown.preview, shown.named), *others]

    def describe(self) -> dict[str, Any]:
        running = isinstance(self.stage, Job) and not self.stage.done.is_set()
        actions = [["Run", self._can_run() and not running], ["Cancel", running]]
        actions += [[name, True] for name in self._downloads()]
        if not (self.files or self.reference or self.samples or self.arriving):
            actions += [[name, True] for name in EXAMPLES]
        drops = [
            {"area": area, "label": label, "help": words}
            | {"files": [each.path.name for each in self.uploads.files(area)]}
            for area, (_, label, words) in _AREAS.items()
        ]
        own = {"actions": actions, "drops": drops, "formula": _FORMULAS[self.task]}
        if shown := self.shown.found:
            own |= {"guides": shown.guides, "sections": shown.sections}
        return super().describe() | own | self._passing

    def code(self) -> str:
        if not self._can_run():
            return ""
        code, found = call_for(self).code(), self._result()
        if self._example & {*self.files, *self.reference, *self.samples}:
            code = self._example_code + code
        if isinstance(found, Scan) and found.cells:
            code += f"print(found.cells.of({_circled(found, self.chosen)}))\n"
        return code

    def preset(self, name: str) -> dict[str, Any]:
        """A preset keeps the files and every other choice."""
        return self.presets[name]

    def receive(self, message: Mapping[str, Any]) -> None:
        self._passing = {}
        match message:
            case {"set": "columns", "value": list(names)}:
                self._choose(columns=list(map(str, names)))
            case {"set": str(name), "value": str(text)} if name in offered(self.task):
                self._choose(**{name: text})
            case {"upload": str(area), "name": str(name), "first": first, "last": last}:
                if not message.get("continued"):
                    self._refused = []
                self.arriving = bool(message.get("more"))
                try:
                    self.add_file(area, name, b64decode(message["data"]), first=first, last=last)
                except ValueError as error:
                    self._refused.append(str(error))
                    raise ValueError(" ".join(self._refused)) from None
                self._passing = {"receiving": name}
            case {"remove": str(area), "names": list(names)}:
                for name in names:
                    self.uploads.remove(area, name)
                self._list_files()
            case {"unreadable": str(why)}:
                self.arriving = False
                self._list_files()
                raise ValueError(f"The browser could not read a file: {why}")
            case {"act": str(name)} if name in EXAMPLES:
                self.use_example(name)
            case {"act": "Run"}:
                self.run()
            case {"act": "Cancel"} if isinstance(self.stage, Job):
                self._forget_run(why=_CANCELLED)
            case {"act": str(name)} if name in self._downloads():
                self._passing = {"download": {"name": name, "text": self.download(name)}}
            case {"click": {"x": x, "y": y}} if isinstance(found := self._result(), Scan):
                if (index := _cloud_at(found, x, y)) is not None:
                    self.chosen = index
            case _:
                super().receive(message)

    def add_file(self, area: str, name: str, data: bytes, **piece: bool) -> None:
        """Take a file, or a piece of one, for the "data", "reference" or "sheet" area."""
        # A visitor's own files must never be judged against synthetic ones.
        while self._example:
            path = self._example.pop().path
            self.uploads.remove(path.parent.name, path.name)
        try:
            self.uploads.receive(area, name, data, **piece)
        finally:
            self._list_files()

    def use_example(self, name: str) -> None:
        """Add one of the synthetic examples, as if its files had been uploaded."""
        for (area, file), content in EXAMPLES[name].files().items():
            self.uploads.receive(area, file, content)
        self._list_files()
        self._example = {*self.files, *self.reference, *self.samples}
        self._example_code = EXAMPLES[name].code
        self._choose(**EXAMPLES[name].choices)

    def run(self) -> None:
        """Scan or compare the files with the current choices."""
        if self._can_run():
            self._forget_run()
            # A run that was cancelled may still be writing, so each has a folder of its own.
            self._out = self.uploads.path / f"out-{uuid4().hex}"
            self.stage = Job(partial(call_for(self).run, self._out.name), self.uploads.path)

    def download(self, name: str) -> str:
        """Return the text of one of the files that the run on show wrote."""
        return (self._out / name).read_bytes().decode()

    def close(self) -> None:
        super().close()
        for job in (self.reading, self.stage):
            if isinstance(job, Job):
                job.cancel()
        self.uploads.close()

    def _choose(self, **values: Any) -> None:
        """Keep the values of some controls for as long as any of the present files remains."""
        self._chosen_for = set(self.files)
        self.choices = self.choices | values

    def _list_files(self) -> None:
        if self.arriving:  # Each change would read all the files so far, and hold up the next one.
            return
        held = {name: self.uploads.files(area) for area, (name, *_) in _AREAS.items()}
        changes: dict[str, Any] = {k: v for k, v in held.items() if v != getattr(self, k)}
        if self.choices and self._chosen_for.isdisjoint(held["files"]):
            changes["choices"] = {}
        self.param.update(changes)

    def _read_again(self, *_: Any) -> None:
        """Whatever is on show must belong to the current files and choices."""
        if self.reading is not None:
            self.reading.cancel()
        self._forget_run()
        if self.arriving or not self.files:
            self.reading = None
            return
        look = partial(call_for(self).preview, files_to_look_at(self), obstacle(self))
        self.reading = Job(look, self.uploads.path)

    def _forget_run(self, why: str | None = None) -> None:
        if isinstance(self.stage, Job):
            self.stage.cancel()
            rmtree(self._out, ignore_errors=True)
        self.param.update(stage=why, chosen=None)

    def _can_run(self) -> bool:
        """Whether there are files, and nothing is known to be wrong with them or the choices."""
        if self.reading is None or obstacle(self):
            return False
        preview = self.reading.result
        return not self.reading.done.is_set() or bool(preview and preview.report)

    def _result(self) -> Outcome | None:
        return self.stage.result if isinstance(self.stage, Job) else None

    def _downloads(self) -> tuple[str, ...]:
        return found.files if (found := self._result()) else ()


def _frame(task: str, preview: Preview, words: str, report: Report | None = None) -> Frame:
    """Put ``words`` and a report's remarks into the page's terms, above the first rows of the data."""
    named: set[str] = set()

    def in_page_words(text: str) -> str:
        for python, menu in _IN_MENUS.items():
            text = text.replace(python, menu)
        named.update(options_in(text))
        return as_labels(text, labels(task))

    notes = [f"Columns: {', '.join(report.columns)}.", *report.account] if report else []
    return Frame(
        reading=in_page_words(words),
        cautions=list(map(in_page_words, report.cautions if report else ())),
        notes=list(map(in_page_words, notes)),
        table=preview.head,
        found=Shown(preview, named),
    )


def _result_frame(task: str, preview: Preview, found: Outcome, chosen: int | None) -> Frame:
    """Show all that the report shows, with a close-up of one cloud after a scan."""
    cloud = _circled(found, chosen) if isinstance(found, Scan) else None
    highlights, figures, sections = found.report.on_page(cloud)
    placed = dict(zip(_PLACES, (each for each in figures if not each.is_map), strict=False))
    if maps := [each for each in figures if each.is_map]:
        placed["map"] = maps[0]
    frame = _frame(task, preview, " ".join([found.report.summary, *highlights]), found.report)
    guides = {place: each.guide for place, each in placed.items()}
    return replace(
        frame,
        figures={place: each.draw for place, each in placed.items()},
        table=(),
        found=replace(frame.found, guides=guides, sections=sections),
    )


def _circled(found: Scan, chosen: int | None) -> int:
    """Return the cloud that was clicked, or else the oddest."""
    return int(found.ranking.order[0]) if chosen is None else chosen


def _cloud_at(found: Scan, x: float, y: float) -> int | None:
    """Return the cloud whose dot on the map is at (x, y); None for a cross of the reference."""
    if found.map is None:
        return None
    gaps = np.abs(found.map.positions - [x, y]).sum(axis=1)
    return int(found.map.members[gaps.argmin()]) if gaps.min() < 1e-4 else None
