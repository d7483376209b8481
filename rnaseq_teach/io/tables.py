"""Result tables as files."""

import pandas as pd

GENE_LISTS = ("genes", "leading_edge")


def flatten(table: pd.DataFrame) -> pd.DataFrame:
    """Move the index into a column, and join lists of genes with semicolons."""
    joined = {name: table[name].map(";".join) for name in GENE_LISTS if name in table}
    return table.assign(**joined).reset_index()


def as_tsv(table: pd.DataFrame) -> bytes:
    """Write tab-separated UTF-8, with ``NA`` for a missing number."""
    text = flatten(table).to_csv(
        sep="\t", index=False, na_rep="NA", float_format="%.10g", lineterminator="\n"
    )
    return text.encode()
