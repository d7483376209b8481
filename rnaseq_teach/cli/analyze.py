"""The ``analyze`` command."""

from pathlib import Path
from typing import Annotated

import typer

from rnaseq_teach.cli.terminal import plain_errors, progress_bars


def analyze(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    example: Annotated[str, typer.Option(metavar="NAME", help="A bundled experiment: airway.")],
    seed: Annotated[int, typer.Option(min=0, help="The seed of all random draws.")] = 0,
) -> None:
    """Go from counts to genes and pathways, and write tables and a report."""
    from rnaseq_teach import analysis, datasets, report
    from rnaseq_teach.io.folder import replaceable_files
    from rnaseq_teach.resources import folder
    from rnaseq_teach.validation import check_choice

    with plain_errors():
        check_choice(example, ["airway"], "example")
        replaceable_files(out, report.FILES)
        with progress_bars() as progress:
            contrast = ("dex", "treated", "untreated")
            found = analysis.analyze(
                *datasets.airway(), "~ cell + dex", contrast, seed=seed, progress=progress
            )
            progress("Writing the report", 0)
            inputs = {path.name: path for path in sorted(folder("data").glob("airway_*"))}
            report.save(
                found, out, options={"example": example, "gene_sets": "hallmark"}, inputs=inputs
            )
            progress("Writing the report", 1)
    typer.echo(f"Open {out / 'report.html'}")
