"""Read the field's file formats, and write our own.

Use :func:`read_clouds` for jets or patients, and :func:`read_table` for one event a row.

Every input takes one road, which ``dataset.read`` walks:

1. A module of ``formats`` opens each file as a ``Table``.
2. ``guessing`` settles a ``Recipe`` on the first table, and ``matching`` finds its columns in each.
3. ``points`` groups a table's rows into clouds or events.
4. Each of ``Recipe.steps`` is applied, except those that a ``saved`` file has had.

An ``Account`` of it all travels with the result. To add a step, write its class in ``steps`` or
``particles``, give it a place in ``Recipe.steps``, and declare any option in ``_options``.
"""

from .dataset import read_clouds, read_table
from .store import load_clouds, read_settings, save_clouds, save_events
from .table import numeric_columns

__all__ = [
    "load_clouds",
    "numeric_columns",
    "read_clouds",
    "read_settings",
    "read_table",
    "save_clouds",
    "save_events",
]
