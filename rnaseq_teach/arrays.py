"""Array types, and long work done in blocks."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

FloatArray: TypeAlias = NDArray[np.floating]
IntArray: TypeAlias = NDArray[np.integer]
BoolArray: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator | None
Progress: TypeAlias = Callable[[str, float], None]
"""Called with the name of a stage and the fraction of it that is done."""

Job = TypeVar("Job")
Result = TypeVar("Result")

THREADS = min(os.cpu_count() or 1, 8)


def silent(stage: str, fraction: float) -> None:
    """Ignore progress."""


def blocks(n_items: int, block_size: int) -> list[slice]:
    """Cut ``range(n_items)`` into consecutive slices.

    Examples
    --------
    >>> [(block.start, block.stop) for block in blocks(5, 2)]
    [(0, 2), (2, 4), (4, 5)]
    """
    step = max(block_size, 1)
    return [slice(start, min(start + step, n_items)) for start in range(0, n_items, step)]


def in_threads(
    work: Callable[[Job], Result], jobs: Sequence[Job], progress: Progress = silent, stage: str = ""
) -> Iterator[Result]:
    """Yield ``work(job)`` for each job in order, computing a few ahead in threads.

    NumPy releases the interpreter lock inside array operations, so threads run side by side.
    The jobs never depend on the number of threads, and so neither does any result.
    """
    with ThreadPoolExecutor(THREADS) as pool:
        for done, result in enumerate(pool.map(work, jobs), start=1):
            progress(stage, done / len(jobs))
            yield result


def unit_geometric_mean(factors: FloatArray) -> FloatArray:
    """Rescale factors so that they multiply to 1 along the last axis."""
    return np.asarray(factors / np.exp(np.log(factors).mean(axis=-1, keepdims=True)))


def row_sums(table: FloatArray) -> FloatArray:
    """Sum each row. For short rows this is several times as fast as ``sum(axis=1)``."""
    return np.asarray(np.einsum("...j->...", table))
