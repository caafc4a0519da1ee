"""A synthetic cohort that resembles flow cytometry of acute myeloid leukaemia. No patient is real."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._checks import Floats, Seed, affordable, count, group_codes
from ..clouds import Clouds
from .bundled import LabelledClouds

CHANNELS = ("FS", "SS", "CD45", "CD15", "CD13", "CD16", "CD34")
# Invented centres on a standardised arcsinh scale, one row a population.
_CENTRES = np.array(
    [
        [0.5, 0.8, -0.1, 0.8, 0.5, 0.8, -0.2],  # granulocytes
        [-1.0, -1.3, 1.2, -1.2, -1.1, -0.8, -0.3],  # lymphocytes
        [0.6, -0.2, 0.8, -0.3, 1.3, -0.6, -0.1],  # monocytes
        [-1.6, -1.2, -2.0, -1.0, -1.0, -1.1, -0.4],  # red cells and debris
        [0.1, -0.9, -0.5, -0.9, 0.6, -1.1, 2.4],  # blasts
    ]
)
_TUBE_DRIFT, _BATCH_SHIFT = 0.03, 0.25
_HEALTHY_SHARES = np.array([0.56, 0.21, 0.08, 0.135, 0.015])


def synthetic_cohort(
    patients: int = 359,
    ill: int = 43,
    *,
    cells: int = 1000,
    tubes: int = 1,
    batches: ArrayLike | None = None,
    random_state: Seed = 0,
) -> LabelledClouds:
    """Draw synthetic patients, each a cloud of cells in seven channels; the ill ones come last.

    Every patient has their own mixture of five cell populations, with their own centres, widths and
    instrument drift. An ill patient has 8% to 70% blasts, of a phenotype that varies from one to
    the next, so mild cases hide among the healthy.

    With several ``tubes``, each patient is measured that many times, with a little drift between
    tubes. ``batches`` gives each patient's batch, and every batch shifts all channels in its own
    way. The result's ``sheet`` has each tube's name, person, batch and condition.
    """
    patients, cells = count(patients, "patients"), count(cells, "cells")
    labels = np.arange(patients) >= patients - count(ill, "ill", least=0, most=patients)
    affordable(
        patients * count(tubes, "tubes") * cells * len(CHANNELS),
        "that cohort",
        "ask for fewer cells",
    )
    given = np.ones(patients, dtype=int) if batches is None else np.asarray(batches)
    batch = group_codes(given, patients, "`batches`")
    rng = np.random.default_rng(random_state)
    generators = rng.spawn(patients)
    shifts = rng.spawn(1)[0].normal(
        0, _BATCH_SHIFT if batch.max() else 0, (batch.max() + 1, len(CHANNELS))
    )
    points = [
        tube + shifts[own]
        for generator, sick, own in zip(generators, labels, batch, strict=True)
        for tube in _patient(generator, cells, tubes, sick)
    ]
    people = [f"synthetic-{i + 1:03}" for i in range(patients)]
    names = [
        f"{person}-{j + 1}" if tubes > 1 else person for person in people for j in range(tubes)
    ]
    sheet = pd.DataFrame(
        {"person": people, "batch": given, "condition": np.where(labels, "ill", "healthy")}
    )
    sheet = (
        sheet.loc[sheet.index.repeat(tubes)].set_axis(pd.Index(names, name="name")).reset_index()
    )
    clouds = Clouds(points, names=names, columns=CHANNELS)
    return LabelledClouds(clouds, labels.repeat(tubes), "synthetic patients", sheet)


def _patient(rng: np.random.Generator, cells: int, tubes: int, ill: bool) -> Iterator[Floats]:
    shares = rng.dirichlet(22 * _HEALTHY_SHARES)
    centres = _CENTRES + rng.normal(0, 0.13, _CENTRES.shape) + rng.normal(0, 0.1, len(CHANNELS))
    widths = 0.35 * rng.lognormal(0, 0.2, _CENTRES.shape)
    if ill:
        burden = np.exp(rng.uniform(np.log(0.08), np.log(0.7)))
        shares *= 1 - burden
        shares[-1] += burden
        centres[-1] += rng.normal(0, 0.45, len(CHANNELS))
        centres[-1, -1] *= rng.uniform(0.2, 1)  # Not every leukaemia shows CD34.
    for _ in range(tubes):
        population = rng.choice(len(shares), cells, p=shares)
        # A large cell is brighter in every channel.
        noise = rng.standard_t(8, (cells, len(CHANNELS))) + 0.5 * rng.standard_normal((cells, 1))
        drift = rng.normal(0, _TUBE_DRIFT if tubes > 1 else 0, len(CHANNELS))
        yield centres[population] + 0.8 * widths[population] * noise + drift
