"""Write files so that a failed run damages no earlier output."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def staged(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty folder whose files move into ``folder`` once all have been written."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".wasserlab-") as stage:
        yield Path(stage)
        for file in sorted(Path(stage).iterdir()):
            file.replace(folder / file.name)
