"""Time each method beside its peer, in one run and without start-up.

uv run --group peers python -m benchmarks.speed        (needs R with DESeq2; about 7 minutes)

The last two rows need the P53 study and the WikiPathways graphs in $RNASEQ_TEACH_DATA.
"""

import os
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gseapy
import pandas as pd

import rnaseq_teach as rt
from tests.reference.make_peers import pydeseq2
from tests.reference_cases import CASES, airway_pathway_inputs, inputs

HERE = Path(__file__).parent


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """Return the median time of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(pd.Series(times).median())


def in_r(script: str, *arguments: object) -> float:
    """Run a script that prints its own time."""
    return float(subprocess.check_output(["Rscript", HERE / script, *map(str, arguments)]))


def row(work: str, ours: Callable[[], Any], peer: str, theirs: float, scale: float = 1) -> None:
    """Print a line of the table. ``scale`` is how many times the peer's work ours does."""
    own = seconds(ours, repeats=5)
    print(
        f"| {work} | {own:.2f} s | {peer} | {theirs:.1f} s | {scale * theirs / own:.1f} |",
        flush=True,
    )


def fits(name: str) -> None:
    """Time the DESeq2 fit and its Wald table."""
    (counts, samples), (design, contrast, _) = inputs(name), CASES[name]

    def ours() -> pd.DataFrame:
        return rt.deseq2(counts, samples, design).wald(contrast)

    row(
        f"fit and Wald table, {name}",
        ours,
        "DESeq2",
        in_r("time_deseq2.R", name, design, *contrast),
    )
    port = seconds(partial(pydeseq2, counts, samples, design, list(contrast), n_cpus=2))
    row(f"fit and Wald table, {name}", ours, "PyDESeq2", port)


def pathways() -> None:
    """Time GSEA with both nulls, and SPIA."""
    stat, selected = airway_pathway_inputs()
    sets = {name: list(genes) for name, genes in rt.datasets.gene_sets("reactome").items()}
    ours, theirs = (
        partial(rt.gsea_preranked, stat, sets, rng=0),
        partial(gseapy.prerank, stat, sets, threads=2),
    )
    row(
        "preranked GSEA, 10,000 permutations",
        partial(ours, multilevel=False),
        "GSEApy, 1,000",
        seconds(theirs),
        scale=10,
    )
    row(
        "preranked GSEA, multilevel",
        ours,
        "GSEApy",
        seconds(partial(theirs, method="multilevel"), 3),
    )

    expression, labels, c2 = rt.datasets.p53()
    peer = partial(
        gseapy.gsea,
        expression,
        {name: list(genes) for name, genes in c2.items()},
        list(labels),
        threads=2,
    )
    row(
        "GSEA on P53, 1,000 permutations",
        partial(
            rt.gsea, expression, labels, c2, contrast=("WT", "MUT"), n_permutations=1000, rng=0
        ),
        "GSEApy",
        seconds(peer),
    )

    folder = Path(os.environ["RNASEQ_TEACH_DATA"], "wikipathways")
    graphs = rt.io.read_pathways(
        folder / "wikipathways_signed_edges.tsv.gz", folder / "wikipathways_members.gmt.gz"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for name, graph in graphs.items():
            if graph.influence() is not None and selected.index.isin(graph.members).any():
                graph.matrix().to_csv(Path(scratch, f"{name}.csv"))
        looped = in_r("time_spia.R", scratch)
    row(
        "SPIA, 159 pathways, 2,000 draws",
        partial(rt.spia, selected, graphs, universe=stat.index, n_draws=2000, rng=0),
        "a solve for each draw in R",
        looped,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Work | Ours | Peer | Peer's time | Times faster |\n|---|---|---|---|---|")
    for experiment in ("airway", "pasilla", "geuvadis"):
        fits(experiment)
    pathways()
