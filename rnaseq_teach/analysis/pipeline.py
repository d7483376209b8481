"""From counts to pathways in one call."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from rnaseq_teach import datasets
from rnaseq_teach.analysis.identifiers import Matched, is_human, match
from rnaseq_teach.arrays import Progress, silent
from rnaseq_teach.deseq import DESeqFit, deseq2
from rnaseq_teach.design import make_design
from rnaseq_teach.pathways import Pathway, gsea_preranked, ora, spia
from rnaseq_teach.pathways.gene_sets import GeneSets
from rnaseq_teach.symbols import symbols_of
from rnaseq_teach.validation import as_counts, join_samples


@dataclass(frozen=True, eq=False)
class SetResults:
    """ORA and GSEA on one collection."""

    matched: Matched
    sets: GeneSets
    ora: pd.DataFrame
    gsea: pd.DataFrame
    ranking: "pd.Series[float]"
    """The gene scores that GSEA walked down."""


@dataclass(frozen=True, eq=False)
class PathwayResults:
    """SPIA on one collection."""

    matched: Matched
    pathways: Mapping[str, Pathway]
    spia: pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """Everything that :func:`analyze` found. A pathway step with nothing to test is None."""

    fit: DESeqFit
    contrast: tuple[str, str, str]
    genes: pd.DataFrame
    stabilised: pd.DataFrame
    by_set: SetResults | None
    by_pathway: PathwayResults | None
    seed: int

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The result tables by name: ``genes``, and ``ora``, ``gsea`` and ``spia`` if they ran."""
        tables = {"genes": self.genes.rename_axis("gene")}
        if self.by_set:
            tables |= {"ora": self.by_set.ora, "gsea": self.by_set.gsea}
        if self.by_pathway:
            about = [
                self.by_pathway.pathways[name].description for name in self.by_pathway.spia.index
            ]
            tables["spia"] = self.by_pathway.spia.assign(description=about)
        return tables


def analyze(
    counts: pd.DataFrame,
    samples: pd.DataFrame,
    design: str,
    contrast: tuple[str, str, str],
    *,
    at: Mapping[str, object] | None = None,
    lengths: pd.DataFrame | None = None,
    gene_sets: GeneSets | None = None,
    pathways: Mapping[str, Pathway] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Analysis:
    """Fit DESeq2's model, test one contrast, and run ORA, GSEA and SPIA on the result.

    The contrast is ``(factor, numerator, denominator)``, and its factor is always categorical.
    For human genes, ``gene_sets`` defaults to Hallmark and ``pathways`` to the bundled ones,
    which are model-curated and simplified. For other species those steps need to be given theirs.
    """
    samples = sheet_for(counts, samples, contrast[0])
    make_design(design, samples).contrast(
        contrast, at
    )  # refuse a bad contrast before the long work
    fit = deseq2(counts, samples, design, lengths=lengths, progress=progress)
    genes = fit.wald(contrast, at=at)
    if is_human(genes):
        genes["symbol"] = symbols_of(genes.index).fillna("")
        gene_sets = datasets.gene_sets("hallmark") if gene_sets is None else gene_sets
        pathways = datasets.pathways() if pathways is None else pathways
    stabilised = fit.vst()
    by_set = None if gene_sets is None else _test_sets(genes, gene_sets, seed, progress)
    by_pathway = None if pathways is None else _test_pathways(genes, pathways, seed, progress)
    return Analysis(fit, contrast, genes, stabilised, by_set, by_pathway, seed)


def sheet_for(counts: pd.DataFrame, samples: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Return the counts' rows of the sample sheet, with the contrast's factor as categories."""
    table = as_counts(counts)
    sheet = join_samples(samples, table.columns, table.index)
    return sheet.astype({factor: "category"}) if factor in sheet else sheet


def _test_sets(
    genes: pd.DataFrame, gene_sets: GeneSets, seed: int, progress: Progress
) -> SetResults:
    matched = match(genes, gene_sets)
    sets, ranking = matched.sets(gene_sets), matched.genes["stat"]
    over = ora(matched.selected.index, sets, universe=matched.genes.index)
    return SetResults(
        matched, sets, over, gsea_preranked(ranking, sets, rng=seed, progress=progress), ranking
    )


def _test_pathways(
    genes: pd.DataFrame, pathways: Mapping[str, Pathway], seed: int, progress: Progress
) -> PathwayResults:
    matched = match(genes, {name: pathway.members for name, pathway in pathways.items()})
    graphs = matched.pathways(pathways)
    table = spia(
        matched.selected, graphs, universe=matched.genes.index, rng=seed, progress=progress
    )
    return PathwayResults(matched, graphs, table)
