"""The bundled data sets. ``data/README.md`` gives their sources and licences in full."""

import gzip

import pandas as pd

from rnaseq_teach.pathways import Pathway, pathways_from_edges
from rnaseq_teach.resources import folder
from rnaseq_teach.symbols import to_symbols as to_symbols
from rnaseq_teach.validation import check_choice

GENE_SETS = ("hallmark", "reactome", "wikipathways", "go_bp", "positional")
PATHWAYS_CAVEAT = "model-curated and simplified"


def airway() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load four airway smooth muscle cell lines, with and without dexamethasone.

    Counts of 64,102 Ensembl genes in 8 samples, and a sheet with ``cell`` and ``dex``.
    Himes et al. 2014, PLoS ONE 9:e99625 (GEO GSE52778); from Bioconductor's ``airway`` as
    packaged in inmoose 0.9.1; LGPL.

    Examples
    --------
    >>> counts, samples = airway()
    >>> counts.shape, list(samples)
    ((64102, 8), ['cell', 'dex'])
    """
    return _experiment("airway")


def pasilla() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load fly cells with and without a knock-down of the splicing factor *pasilla*.

    Counts of 14,599 genes in 7 samples, and a sheet with ``condition`` and sequencing ``type``.
    Brooks et al. 2011, Genome Res 21:193; from Bioconductor's ``pasilla`` as packaged in
    inmoose 0.9.1; LGPL.
    """
    return _experiment("pasilla")


def marioni() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load technical replicates: one kidney and one liver sample, each sequenced in five lanes.

    Counts of 5,088 genes on chromosomes 1 to 4, and a sheet with ``tissue`` and ``run``.
    Marioni et al. 2008, Genome Res 18:1509; from NOISeq 2.42.0; Artistic-2.0.
    """
    return _experiment("marioni")


def geuvadis() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load biological replicates: lymphoblastoid cell lines of 41 women and 44 men.

    Counts of the 10,101 genes with a mean of at least 60, and a sheet with ``sex``.
    Lappalainen et al. 2013, Nature 501:506; from ``humanGender`` in DEGreport 1.34.0; MIT.
    """
    return _experiment("geuvadis")


def kallisto() -> pd.DataFrame:
    """Load kallisto's ``length``, ``eff_length``, ``est_counts`` and ``tpm`` of 2,858 transcripts.

    Example output of kallisto; from SummarizedExperiment 1.28.0; Artistic-2.0.
    """
    return _table("kallisto_abundance.tsv.gz")


def gene_sets(name: str = "hallmark") -> dict[str, tuple[str, ...]]:
    """Load a collection of human gene sets, as symbols.

    ``"hallmark"`` (50 sets), ``"reactome"`` (1,615), ``"wikipathways"`` (664), ``"go_bp"``
    (7,658) or ``"positional"`` (299). MSigDB 7.5.1 (Broad Institute, MIT and the Regents of the
    University of California; Liberzon et al. 2015), with Reactome, WikiPathways and the Gene
    Ontology Consortium; from msigdbr 7.5.1; CC BY 4.0.

    Examples
    --------
    >>> len(gene_sets("hallmark")["HALLMARK_HYPOXIA"])
    200
    """
    check_choice(name, GENE_SETS, "collection of gene sets")
    with gzip.open(folder("data") / f"{name}.gmt.gz", "rt", encoding="utf-8") as lines:
        rows = [line.rstrip().split("\t") for line in lines]
    return {row[0]: tuple(dict.fromkeys(row[2:])) for row in rows}


def pathways() -> dict[str, Pathway]:
    """Load twelve textbook signalling pathways of human cells, as signed graphs of symbols.

    They are model-curated and simplified: good for learning SPIA, not for a biological claim.
    CC BY 4.0.

    Examples
    --------
    >>> ("MDM2", "TP53", -1) in pathways()["p53"].edges
    True
    """
    edges = _table("signalling_pathways.tsv").reset_index()
    return pathways_from_edges(edges, description=PATHWAYS_CAVEAT)


def _experiment(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    return _table(f"{name}_counts.tsv.gz"), _table(f"{name}_samples.tsv")


def _table(file: str) -> pd.DataFrame:
    return pd.read_csv(folder("data") / file, sep="\t", index_col=0, keep_default_na=False)
