"""Find the columns that describe particles, and the steps that make jets of them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .._checks import Floats
from .._columns import default_names
from ..clouds import Clouds
from ..jets import align_jets, jet_mass, jet_pt, pt_y_phi
from ..jets.clustering import BEAM_RAPIDITY, JET_MARK, leading_jets
from ..jets.kinematics import JET_COLUMNS, around_hardest
from .cuts import Cut
from .names import key, listing
from .points import Points
from .steps import Origin, Step
from .table import Table, as_floats

_ROLES = {
    "pt": "pt", "y": "y", "rap": "y", "rapidity": "y", "eta": "eta", "deta": "eta", "phi": "phi",
    "dphi": "phi", "e": "e", "energy": "e", "px": "px", "py": "py", "pz": "pz", "x": "x",
}  # fmt: skip
# True rapidity is preferred to pseudorapidity, which equals it only for massless particles.
_FORMS = (("pt", "y", "phi"), ("e", "px", "py", "pz"), ("pt", "eta", "phi"))
_USUAL_PREFIXES = ("", "part_")
# The pT-weighted distance from the hardest particle, as a root mean square, is under 0.8 in a jet
# of radius 1.5. In an event of two opposite jets it is over 2.
_WIDEST_JET = 1.2
_CLOUDS_CHECKED = 2000


def role_of(name: str) -> tuple[str, str | None]:
    """Split a name such as ``Jet_pt`` into its prefix and what it measures, if that is known."""
    prefix, last = re.fullmatch(r"(.*[._ /]|)(.*)", key(name)).groups()  # type: ignore[union-attr]
    return prefix, _ROLES.get(last)


def particle_columns(names: Iterable[str]) -> list[str] | None:
    """Return the names for (pT, y or η, φ) or (E, px, py, pz), if there is such a set."""
    families: dict[str, dict[str | None, str]] = defaultdict(dict)
    keys = {key(name): name for name in names}
    for lower, name in keys.items():
        prefix, role = role_of(name)
        # Beside an X, as in Delphes files, Y is a position and not a rapidity.
        if not (lower == f"{prefix}y" and f"{prefix}x" in keys):
            families[prefix].setdefault(role, name)
    found = {}
    for prefix, family in families.items():
        form = next((form for form in _FORMS if set(form) <= set(family)), None)
        if form:
            found[prefix] = [family[role] for role in form]
    sets = [found[prefix] for prefix in _USUAL_PREFIXES if prefix in found][:1] or [*found.values()]
    if len(sets) > 1:
        raise ValueError(
            f"there are {len(sets)} kinds of particle; pass `jets=True`, and as `columns` one of "
            + listing((" ".join(columns) for columns in sets), 8)
        )
    return sets[0] if sets else None


def unnamed_particles(table: Table, lists: Sequence[str]) -> list[str]:
    """Take the unnamed columns of a padded array as (pT, y, φ), if their values bear that out."""
    if len(lists) < 3 or tuple(lists) != default_names(len(lists)):
        return []
    values = np.column_stack([table.flat(name).iloc[:100_000] for name in lists[:4]])
    ask = (
        f"{table.source} does not name its columns, so say which layout it has: give `columns` as "
        "pT, rapidity and phi, such as `columns=['x2', 'x0', 'x1']`, or as E, px, py and pz"
    )
    for energy in (0, 3) if len(lists) > 3 else ():
        momenta = np.linalg.norm(np.delete(values, energy, axis=1), axis=1)
        none_faster_than_light = (momenta <= 1.001 * values[:, energy]).all()
        if none_faster_than_light and np.median(momenta / values[:, energy]) > 0.5:
            raise ValueError(
                f"{ask}. The values look like four-momenta with the energy in x{energy}, "
                "in which case x2 is not φ in radians"
            )
    if values[:, 0].min() < 0 or np.abs(values[:, 1:3]).max() > 4 * np.pi:
        raise ValueError(ask)
    return list(lists[:3])


def in_role_order(names: Sequence[str]) -> list[str]:
    """Put columns in the order (y, φ), (pT, y, φ) or (E, px, py, pz), if their names tell."""
    by_role = {role_of(name)[1]: name for name in names}
    for form in (*_FORMS, ("y", "phi"), ("eta", "phi")):
        if len(form) == len(names) and set(form) == set(by_role):
            return [by_role[role] for role in form]
    for form in (_FORMS[0], _FORMS[2]):
        if len(names) == 4 and set(form) <= set(by_role):
            raise ValueError(
                "four `columns` of a jet are E, px, py and pz; particles count as massless, so "
                f"give only `columns={[by_role[role] for role in form]}`"
            )
    if len(names) not in (2, 3, 4):
        raise ValueError(
            "for jets, `columns` are rapidity and phi; or pT, rapidity and phi; "
            f"or E, px, py and pz; not the {len(names)} columns {listing(names)}"
        )
    return list(names)


def _rapidity_phi(values: Floats, names: Sequence[str]) -> tuple[Floats, Floats | None]:
    """Return (rapidity, φ) points and their pT, from two, three or four columns."""
    if values.shape[1] == 4:
        # Particles with no pT weigh nothing and have no rapidity: put them at the origin.
        resting = (values[:, 1] == 0) & (values[:, 2] == 0)
        pt, y, phi = pt_y_phi(*np.where(resting[:, None], [1.0, 0, 0, 0], values).T)
        if tuple(role_of(name)[1] for name in names) != _FORMS[1]:
            _refuse_other_than_momenta(values[~resting][:100_000], names)
        return np.column_stack([y, phi]), pt
    largest = np.abs(values[:, -1]).max(initial=0)
    if largest > 4 * np.pi:
        raise ValueError(
            f"column {names[-1]!r} reaches {largest:.4g}, so it is not φ in radians; give "
            "`columns` as rapidity and phi, as pT, rapidity and phi, or as E, px, py and pz"
        )
    return np.ascontiguousarray(values[:, -2:]), values[:, 0] if values.shape[1] == 3 else None


def _refuse_other_than_momenta(values: Floats, names: Sequence[str]) -> None:
    """Most particles of a jet move at nearly the speed of light, and none moves faster."""
    speed = np.linalg.norm(values[:, 1:], axis=1) / values[:, 0]
    if len(speed) and np.mean((speed > 0.5) & (speed < 1.01)) < 0.5:
        raise ValueError(
            f"the values of {listing(names)} are not those of E, px, py and pz; if they are pT, "
            "rapidity, phi and mass, give only the first three as `columns`"
        )


class FinalParticles(Step):
    """Refuse events that list decayed particles, and drop those that rounding puts in the beam."""

    def apply(self, points: Points, origin: Origin) -> None:
        _refuse_decayed(origin)
        if points.values.shape[1] == 4:
            energy, pz = points.values[:, 0], np.abs(points.values[:, 3])
            along = (pz >= energy) & np.isclose(pz, energy, rtol=1e-4)
        else:
            along = np.abs(points.values[:, -2]) > BEAM_RAPIDITY
        origin.log.dropped["particles along the beam"] += points.keep_points(~along)


class ToRapidityPhi(Step):
    """Turn each particle into a point (rapidity, φ) that weighs its pT."""

    def apply(self, points: Points, origin: Origin) -> None:
        points.values, pt = _rapidity_phi(points.values, origin.columns)
        if pt is not None and origin.options.weight is None:
            points.weights = pt.copy()
        weightless = points.weights == 0 if pt is None else pt == 0
        origin.log.dropped["particles with no pT"] += points.keep_points(~weightless)


@dataclass(frozen=True)
class Cluster(Step):
    """Replace each event by its two leading jets, which inherit what is known of the event."""

    radius: float
    needs_file_units = True

    @property
    def setting(self) -> str:
        return f"`cluster={self.radius:g}`"

    def apply(self, points: Points, origin: Origin) -> None:
        source = origin.table.source
        if not _has_pt(origin):
            raise ValueError(
                f"`cluster` needs each particle's pT; name that column of {source} as `weight`"
            )
        events = points.as_clouds(JET_COLUMNS)
        if _width(events) < min(self.radius, _WIDEST_JET) / 2:
            origin.log.caution(
                "narrow",
                f"The clouds of {source} are as narrow as single jets, so their second “jet” is "
                "a few stray particles. If they are jets already, use `jets=True` without `cluster`.",
            )
        found = leading_jets(events, self.radius, 2)
        points.take(found.rows)
        points.members, points.carried = (
            frame.iloc[found.events].reset_index(drop=True)
            for frame in (points.members, points.carried)
        )
        points.sizes, points.members["name"] = found.sizes, found.names(events.names)


class NameEvents(Step):
    """Record each clustered jet's event and its place there, which its name tells."""

    def apply(self, points: Points, origin: Origin) -> None:
        parts = points.members["name"].str.rpartition(JET_MARK)
        points.members["event"], points.members["jet"] = parts[0], parts[2].astype(np.int64)
        origin.log.note(
            "clustered",
            "Each cloud is one of an event's two leading anti-kT jets, with R = "
            f"{origin.options.cluster:g}.",
        )


class CheckWidth(Step):
    """Caution against clouds of particles that cannot be jets."""

    needs_file_units = True

    def apply(self, points: Points, origin: Origin) -> None:
        if (width := _width(points.as_clouds(JET_COLUMNS))) > _WIDEST_JET:
            origin.log.caution(
                "wide",
                f"The clouds of {origin.table.source} are far too wide to be jets: their particles "
                f"typically lie {width:.1f} apart in rapidity and φ. If they are whole events, find "
                "the jets in them with `cluster=0.8`, or another radius.",
            )


@dataclass(frozen=True)
class Measure(Step):
    """Record each jet's mass and pT, before subsampling and alignment change them."""

    setting = "`jets=True`"

    def apply(self, points: Points, origin: Origin) -> None:
        if _has_pt(origin):
            jets = points.as_clouds(JET_COLUMNS)
            points.members["mass"], points.members["pt"] = jet_mass(jets), jet_pt(jets)


@dataclass(frozen=True)
class Align(Step):
    """Centre and turn each jet."""

    setting = "`jets=True`"

    def apply(self, points: Points, origin: Origin) -> None:
        points.values = align_jets(points.as_clouds(JET_COLUMNS)).all_points


def _has_pt(origin: Origin) -> bool:
    return len(origin.columns) > 2 or origin.weighted


def _width(clouds: Clouds) -> float:
    some = clouds[:_CLOUDS_CHECKED]
    squares = some.sum(some.all_weights * (around_hardest(some) ** 2).sum(axis=1))
    return float(np.sqrt(np.median(squares)))


def _refuse_decayed(origin: Origin) -> None:
    """A generator's record lists each parton and hadron again as its decay products."""
    table, cuts = origin.table, [Cut.parse(text) for text in origin.options.cut]
    for name in table.names:
        if key(name) == f"{role_of(origin.columns[0])[0]}status":
            codes = np.unique(as_floats(table.flat(name)))
            own = [cut for cut in cuts if cut.columns(table) == [name]]
            for cut in own:
                codes = codes[cut.passes(codes)]
            # Generators differ in their other codes, so those are left to a cut. All write 2 for a
            # particle that decayed.
            if 1 in codes and (2 in codes if own else len(codes) > 1):
                raise ValueError(
                    f"{table.source} also lists particles that decayed, whose momentum the jets "
                    f"would count twice; to keep the final ones, pass `cut='{name}==1'`"
                )
