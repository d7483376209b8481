"""From counts to pathways in one call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from rnaseq_teach import datasets
from rnaseq_teach.analysis.identifiers import Matched, is_human, match
from rnaseq_teach.arrays import Progress, silent
from rnaseq_teach.deseq import DESeqFit, deseq2
from rnaseq_teach.design import Design, make_design
from rnaseq_teach.errors import InputError
from rnaseq_teach.pathways import Pathway, gsea, gsea_preranked, ora, score_genes, spia
from rnaseq_teach.pathways.gene_sets import GeneSets
from rnaseq_teach.symbols import symbols_of
from rnaseq_teach.validation import as_counts, join_samples

MIN_GROUP_TO_PERMUTE = 7

Result = TypeVar("Result")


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
    left_out: Mapping[str, str]
    """Why ``by_set`` or ``by_pathway`` is None."""
    seed: int

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The result tables, named ``genes``, and ``ora``, ``gsea`` and ``spia`` if they ran."""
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
    GSEA permutes samples for two plain groups of at least seven, and otherwise genes.
    """
    samples, (factor, *levels) = sheet_for(counts, samples, contrast[0]), contrast
    planned = make_design(design, samples)
    planned.contrast(contrast, at)  # refuse a bad contrast before the long work
    numerator, denominator = (str(planned.level(factor, level)) for level in levels)
    contrast = (factor, numerator, denominator)

    fit = deseq2(counts, samples, design, lengths=lengths, progress=progress)
    genes, stabilised = fit.wald(contrast, at=at), fit.vst()
    human, left_out = is_human(genes), {}
    if human:
        genes["symbol"] = symbols_of(genes.index).fillna("")

    def step(
        name: str, test: Callable[[Any], Result], given: Any, default: Callable[[], Any]
    ) -> Result | None:
        """Run a step on the given collection; or on the default, if that suits the data."""
        if given is not None:
            return test(given)
        try:
            if not human:
                raise InputError("The bundled collection is for human genes, which these are not.")
            return test(default())
        except InputError as reason:
            left_out[name] = str(reason)
            return None

    groups = samples[factor] if _can_permute_samples(planned, factor) else None
    test_sets = partial(
        _test_sets, genes, stabilised, groups, (numerator, denominator), seed, progress
    )
    by_set = step("by_set", test_sets, gene_sets, datasets.gene_sets)
    by_pathway = step(
        "by_pathway", partial(_test_pathways, genes, seed, progress), pathways, datasets.pathways
    )
    return Analysis(fit, contrast, genes, stabilised, by_set, by_pathway, left_out, seed)


def sheet_for(counts: pd.DataFrame, samples: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Return the counts' rows of the sample sheet, with the contrast's factor as categories."""
    table = as_counts(counts)
    sheet = join_samples(samples, table.columns, table.index)
    is_numbers = factor in sheet.select_dtypes("number")
    return sheet.astype({factor: "category"}) if is_numbers else sheet


def _can_permute_samples(design: Design, factor: str) -> bool:
    return (
        design.is_two_groups and design.samples[factor].value_counts().min() >= MIN_GROUP_TO_PERMUTE
    )


def _test_sets(
    genes: pd.DataFrame,
    stabilised: pd.DataFrame,
    groups: "pd.Series[Any] | None",
    classes: tuple[str, str],
    seed: int,
    progress: Progress,
    gene_sets: GeneSets,
) -> SetResults:
    matched = match(genes, gene_sets)
    sets, universe = matched.sets(gene_sets), matched.genes
    over = ora(matched.selected.index, sets, universe=universe.index)
    if groups is None:
        ranking = universe["stat"]
        enriched = gsea_preranked(ranking, sets, rng=seed, progress=progress)
    else:
        expression = stabilised.loc[universe["gene"]].set_axis(universe.index)
        ranking = score_genes(expression, groups, contrast=classes)
        enriched = gsea(expression, groups, sets, contrast=classes, rng=seed, progress=progress)
    return SetResults(matched, sets, over, enriched, ranking)


def _test_pathways(
    genes: pd.DataFrame, seed: int, progress: Progress, pathways: Mapping[str, Pathway]
) -> PathwayResults:
    matched = match(genes, {name: pathway.members for name, pathway in pathways.items()})
    graphs = matched.pathways(pathways)
    table = spia(
        matched.selected, graphs, universe=matched.genes.index, rng=seed, progress=progress
    )
    return PathwayResults(matched, graphs, table)
