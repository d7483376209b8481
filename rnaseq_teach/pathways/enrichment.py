"""Gene set enrichment analysis (Subramanian et al. 2005). See lessons 13 and 14."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from rnaseq_teach.arrays import FloatArray, IntArray, Progress, Seed, silent
from rnaseq_teach.errors import InputError
from rnaseq_teach.notes import join_notes
from rnaseq_teach.pathways.gene_sets import GeneSets, by_gene, result_table, testable_sets
from rnaseq_teach.pathways.permutation import gene_nulls
from rnaseq_teach.pathways.running_sum import ALTERNATIVES, Ranking
from rnaseq_teach.pathways.significance import Null, Significance, judge, pooled_error_rates
from rnaseq_teach.validation import check_choice, check_whole


def gsea_preranked(
    scores: "pd.Series[float]",
    sets: GeneSets,
    *,
    weight: float = 1,
    alternative: str = "two-sided",
    n_permutations: int = 10_000,
    min_size: int = 15,
    max_size: int = 500,
    rng: Seed = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """Test whether each set lies nearer an end of a ranking than random genes would.

    Parameters
    ----------
    scores
        A signed score for every tested gene, such as the Wald statistic. Missing scores are
        dropped, and counted in the result's ``attrs["n_missing"]``.
    sets
        A mapping from each set's name to its genes.
    weight
        A member's step is its absolute score to this power. At 0, ES is the KS statistic.
    alternative
        ``"two-sided"``, ``"up"`` (the top of the ranking) or ``"down"``.
    n_permutations
        The number of random sets of each size.
    min_size, max_size
        Test the sets with this many ranked genes.
    rng
        A seed or a generator.
    progress
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    pandas.DataFrame
        ``padj`` is Benjamini-Hochberg's; ``fdr`` and ``fwer`` are the paper's pooled rates;
        ``log2err`` is the Monte Carlo standard error of log2 ``pvalue``.

    Examples
    --------
    >>> scores = pd.Series(range(5, -5, -1), index=list("ABCDEFGHIJ"))
    >>> table = gsea_preranked(scores, {"top": ["A", "B", "D"]}, min_size=1, rng=0)
    >>> print(table.loc["top", "ES"].round(3), table.loc["top", "leading_edge"])
    0.857 ('A', 'B', 'D')
    """
    check_choice(alternative, ALTERNATIVES, "alternative")
    check_whole(n_permutations, "n_permutations")
    given = by_gene(scores, "scores")
    ranked = given.dropna()
    if alternative == "two-sided" and not ranked.min() < 0 < ranked.max():
        raise InputError(
            "A two-sided test needs scores of both signs. Rank by a signed statistic such as "
            "the Wald 'stat', or ask for one side with alternative='up' or 'down'."
        )
    members = testable_sets(sets, ranked.index, min_size, min(max_size, len(ranked) - 1))
    ranking, generator = Ranking.of(ranked.to_numpy(), weight), np.random.default_rng(rng)
    hits = _hits(ranking, members)
    observed = np.array([ranking.score(at, alternative) for at in hits.values()])

    sizes = [len(at) for at in hits.values()]
    score_sets = partial(ranking.score, alternative=alternative)
    by_size = gene_nulls(score_sets, len(ranked), sizes, n_permutations, generator, progress)
    nulls = [by_size[size] for size in sizes]
    judged = [judge(score, null, alternative) for score, null in zip(observed, nulls, strict=True)]

    table = _table(ranked.index, ranking, hits, observed, nulls, judged, alternative, "genes")
    table.attrs["n_missing"] = len(given) - len(ranked)
    return table


def _hits(ranking: Ranking, members: Mapping[str, IntArray]) -> dict[str, IntArray]:
    positions = ranking.positions()
    return {name: np.sort(positions[..., genes]) for name, genes in members.items()}


def _table(
    genes: "pd.Index[str]",
    ranking: Ranking,
    hits: Mapping[str, IntArray],
    observed: FloatArray,
    nulls: Sequence[Null],
    judged: Sequence[Significance],
    alternative: str,
    permuted: str,
) -> pd.DataFrame:
    nes, names = np.array([each.nes for each in judged]), genes.to_numpy()
    fdr, fwer = pooled_error_rates(nes, nulls, alternative, joint=permuted == "samples")
    edges = map(ranking.leading_edge, hits.values(), observed)
    notes = {
        "the walk has no direction": observed == 0,
        "no null score has this sign, so there is no NES": np.isnan(nes),
        "every member scores 0, so they are weighted alike": [
            not ranking.weights[at].any() for at in hits.values()
        ],
        "no null score was as extreme: the p-value is an upper bound": [
            each.n_extreme == 0 < each.n_compared for each in judged
        ],
        "exact: every possibility was enumerated": [null.exact for null in nulls],
    }
    columns = {
        "size": [len(at) for at in hits.values()],
        "ES": observed,
        "NES": nes,
        "pvalue": [each.pvalue for each in judged],
        "log2err": [each.log2_error for each in judged],
        "fdr": fdr,
        "fwer": fwer,
        "leading_edge": [tuple(names[edge]) for edge in edges],
        "note": join_notes(notes),
    }
    table = result_table(hits, columns)
    table.attrs = {"null": permuted}
    return table
