"""The GSEA walk down a ranked list, and its enrichment score. Derived in lesson 13."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rnaseq_teach.arrays import FloatArray, IntArray
from rnaseq_teach.errors import InputError
from rnaseq_teach.pathways.gene_sets import by_gene, gene_ids
from rnaseq_teach.pvalues import TIE
from rnaseq_teach.validation import as_non_negative, check_choice

ALTERNATIVES = ("two-sided", "up", "down")


def walk(
    scores: "pd.Series[float]",
    gene_set: Iterable[object],
    *,
    weight: float = 1,
    version: int = 2005,
) -> pd.DataFrame:
    """Walk down the ranking one gene at a time, rising at a member and falling at any other.

    Tied genes have no order, so they take one step together and show the same height.

    Parameters
    ----------
    scores
        A score for each gene; the highest comes first.
    gene_set
        The members.
    weight
        In the 2005 walk, a member's step is its absolute score to this power.
    version
        2005 (Subramanian et al.), or 2003 (Mootha et al.), which has no weights.

    Returns
    -------
    pandas.DataFrame
        In ranked order: ``score``, ``member``, the two cumulative distributions ``hits`` and
        ``misses``, and their (for 2003, rescaled) gap ``running_sum``.

    Examples
    --------
    >>> scores = pd.Series({"A": 3, "B": 2, "C": 1, "D": -2})
    >>> walk(scores, ["A", "C"])["running_sum"].tolist()
    [0.75, 0.25, 0.5, 0.0]
    """
    check_choice(str(version), ("2003", "2005"), "version")
    ranked = by_gene(scores, "scores").dropna().sort_values(ascending=False, kind="stable")
    member = ranked.index.isin(gene_ids(gene_set))
    n_members, n_others = member.sum(), (~member).sum()
    if not n_members or not n_others:
        raise InputError("A walk needs some ranked genes inside the set, and some outside it.")
    rises = member * _weights(ranked.to_numpy(), 0 if version == 2003 else weight)
    rises = rises if rises.any() else member * 1.0  # members that all score 0 count alike
    steps = pd.DataFrame({"hits": rises / rises.sum(), "misses": ~member / n_others}, ranked.index)
    heights = steps.cumsum().groupby(ranked.to_numpy()).transform("last")
    scale = np.sqrt(n_members * n_others) if version == 2003 else 1
    running_sum = scale * (heights["hits"] - heights["misses"])
    return (
        pd.DataFrame({"score": ranked, "member": member})
        .join(heights)
        .assign(running_sum=running_sum)
    )


def enrichment_score(
    scores: "pd.Series[float]",
    gene_set: Iterable[object],
    *,
    weight: float = 1,
    version: int = 2005,
    alternative: str = "two-sided",
) -> float:
    """Return the walk's maximum (``"up"``), its minimum (``"down"``), or the larger in size.

    Examples
    --------
    >>> enrichment_score(pd.Series({"A": 3, "B": 2, "C": 1, "D": -3}), ["C", "D"])
    -1.0
    """
    check_choice(alternative, ALTERNATIVES, "alternative")
    running_sum = np.append(
        walk(scores, gene_set, weight=weight, version=version)["running_sum"], 0
    )
    return float(pick_extreme(running_sum.max(), running_sum.min(), alternative))


def pick_extreme(highest: FloatArray, lowest: FloatArray, alternative: str) -> FloatArray:
    """Choose a walk's score. The two-sided one keeps its sign, and is 0 if the extremes tie."""
    if alternative != "two-sided":
        chosen = highest if alternative == "up" else lowest
        return np.where(np.abs(chosen) > TIE, chosen, 0)
    lead = highest + lowest
    return np.where(lead > TIE, highest, np.where(lead < -TIE, lowest, 0))


@dataclass(frozen=True, eq=False)
class Ranking:
    """A ranked list, or one in each row, prepared so that a walk need visit only a set's members.

    Between members the walk only falls. So it peaks just after a member and bottoms out just
    before one, and its height there needs only the number of genes passed so far.
    """

    order: IntArray
    """The gene at each position."""
    weights: FloatArray
    above: IntArray
    """The number of genes that score higher than the one at each position."""
    through: IntArray
    """The number that score at least as high: ``above + 1`` unless there are ties."""

    @classmethod
    def of(cls, scores: FloatArray, weight: float) -> Self:
        """Rank scores along the last axis."""
        order = np.argsort(-scores, axis=-1)
        ranked = np.take_along_axis(scores, order, axis=-1)
        through = scores.shape[-1] - _first_of_ties(ranked[..., ::-1])[..., ::-1]
        return cls(order, _weights(ranked, weight), _first_of_ties(ranked), through)

    @property
    def n_genes(self) -> int:
        """The length of the list."""
        return int(self.order.shape[-1])

    def positions(self) -> IntArray:
        """Return the position of each gene."""
        positions = np.empty(self.order.shape, dtype=np.int32)
        np.put_along_axis(positions, self.order, np.arange(self.n_genes, dtype=np.int32), axis=-1)
        return positions

    def heights(self, hits: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the walk's height just after and just before each of a set's sorted positions."""
        size = hits.shape[-1]
        rises = _at(self.weights, hits)
        rises[~rises.any(axis=-1)] = 1
        rises /= rises.sum(axis=-1, keepdims=True)
        risen, members_before, fall = (
            rises.cumsum(axis=-1),
            np.arange(size),
            1 / (self.n_genes - size),
        )
        after = risen - (_at(self.through, hits) - members_before - 1) * fall
        before = risen - rises - (_at(self.above, hits) - members_before) * fall
        return after, before

    def score(self, hits: IntArray, alternative: str = "two-sided") -> FloatArray:
        """Return the enrichment score of each row of sorted positions."""
        after, before = self.heights(hits)
        return pick_extreme(after.max(axis=-1), before.min(axis=-1), alternative)

    def leading_edge(self, hits: IntArray, score: float) -> IntArray:
        """Return the members from the nearer end of the list to the walk's extreme, inclusive."""
        after, before = self.heights(hits)
        if score > 0:
            return self.order[hits[: np.argmax(after >= score - TIE) + 1]]
        if score < 0:
            return self.order[hits[::-1][: np.argmax(before[::-1] <= score + TIE) + 1]]
        return hits[:0]


def _weights(scores: FloatArray, weight: float) -> FloatArray:
    sizes = np.abs(scores)
    largest = np.maximum(sizes.max(axis=-1, keepdims=True), 1e-300)  # so that no power overflows
    return np.asarray((sizes / largest) ** float(as_non_negative(weight, "The weight")))


def _first_of_ties(ranked: FloatArray) -> IntArray:
    """Return, for each position, the first position with the same score."""
    starts = np.diff(ranked, axis=-1, prepend=np.nan) != 0
    return np.maximum.accumulate(starts * np.arange(ranked.shape[-1], dtype=np.int32), axis=-1)


def _at(values: Any, positions: IntArray) -> Any:
    return values.take(positions) if values.ndim == 1 else np.take_along_axis(values, positions, -1)
