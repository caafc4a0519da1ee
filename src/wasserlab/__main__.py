"""``python -m wasserlab`` is the ``wasserlab`` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
