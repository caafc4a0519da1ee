"""Where the bundled data and notebooks lie: inside a wheel's package, or at the top of a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parents[1]

DATA = _ROOT / "data"
NOTEBOOKS = _ROOT / "notebooks"
