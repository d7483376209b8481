"""Write real output of PyDESeq2 and GSEApy, for the tests of ``verify``.

uv run --group peers python tests/reference/make_peers.py
"""

from pathlib import Path

import gseapy
import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats

HERE = Path(__file__).parent
DATA, OUT = HERE.parents[1] / "data", HERE / "peers"


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def pydeseq2(counts, samples, design, contrast, n_cpus=1):
    dds = DeseqDataSet(counts=counts.T, metadata=samples, design=design, quiet=True, n_cpus=n_cpus)
    dds.deseq2()
    stats = DeseqStats(dds, contrast=contrast, quiet=True, n_cpus=n_cpus)
    stats.summary()
    return stats.results_df


if __name__ == "__main__":
    pasilla = read(DATA / "pasilla_counts.tsv.gz"), read(DATA / "pasilla_samples.tsv")
    table = pydeseq2(*pasilla, "~condition", ["condition", "treated", "untreated"])
    table.to_csv(OUT / "pydeseq2_pasilla.csv.gz", float_format="%.8g")
    airway = read(DATA / "airway_counts.tsv.gz").head(5000), read(DATA / "airway_samples.tsv")
    table = pydeseq2(*airway, "~cell + dex", ["dex", "treated", "untreated"])
    table.to_csv(OUT / "pydeseq2_airway.csv.gz", float_format="%.8g")

    ranked = read(HERE / "airway_ranked.tsv.gz")
    lines = pd.read_csv(DATA / "hallmark.gmt.gz", sep="|", header=None)[0].str.split("\t")
    sets = {line[0]: line[2:] for line in lines}
    runs = {"prerank": {}, "prerank_weight0": {"weight": 0}, "multilevel": {"method": "multilevel"}}
    for name, options in runs.items():
        result = gseapy.prerank(ranked["stat"], sets, seed=1, threads=1, **options)
        result.res2d.to_csv(OUT / f"gseapy_{name}.csv.gz", index=False)

    selected = list(ranked.query("padj < 0.05 and abs(log2FoldChange) > 1").index)
    for name, background in {"ora": list(ranked.index), "ora_default_background": None}.items():
        result = gseapy.enrich(selected, sets, background=background)
        result.res2d.to_csv(OUT / f"gseapy_{name}.tsv.gz", sep="\t", index=False)
