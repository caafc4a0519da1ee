"""One way to spread work over cores or a cluster, and one way to report on it.

Tasks are pure functions that return their result, and they are cut the same way whatever
``n_jobs`` is. That is why results do not depend on the number of workers, and why the same code
runs under ``joblib.parallel_config(backend="dask")``.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Literal, TypeAlias, TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

T = TypeVar("T")

#: False for silence, True for a bar on stderr, or a function of (label, done, total).
#: An exception raised by that function cancels the work.
Progress: TypeAlias = bool | Callable[[str, int, int], None]


def tracked(items: Iterable[T], total: int, label: str, progress: Progress) -> Iterator[T]:
    """Yield ``items``, reporting after each."""
    if not callable(progress):
        yield from tqdm(items, desc=label, total=total, disable=not progress, delay=1, leave=False)
        return
    progress(label, 0, total)
    for done, item in enumerate(items, 1):
        progress(label, done, total)
        yield item


def parallel_map(
    function: Callable[..., T],
    tasks: Sequence[tuple[Any, ...]],
    *,
    n_jobs: int | None = -1,
    label: str = "",
    progress: Progress = False,
    prefer: Literal["threads", "processes"] = "threads",
) -> Iterator[T]:
    """Yield ``function(*task)`` for each task, in order, without holding all results at once."""
    if n_jobs == 0:
        raise ValueError("n_jobs must be a number of workers, or -1 for all cores, not 0")
    if len(tasks) <= 1 or n_jobs == 1:
        results: Iterable[T] = (function(*task) for task in tasks)
    else:
        pool = Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator", batch_size=1)
        # Bound, because joblib would park array arguments on one Dask worker, to be lost with it.
        results = pool(delayed(partial(function, *task))() for task in tasks)
    return tracked(results, len(tasks), label, progress)


def blocks(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into consecutive slices of at most ``size``."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]
