"""Read the field's file formats, and write our own.

Use :func:`read_clouds` for jets or patients, and :func:`read_table` for one event a row.
"""

from .columns import numeric_columns
from .reading import read_clouds
from .store import load_clouds, read_settings, save_clouds, save_events
from .tables import read_table

__all__ = [
    "load_clouds",
    "numeric_columns",
    "read_clouds",
    "read_settings",
    "read_table",
    "save_clouds",
    "save_events",
]
