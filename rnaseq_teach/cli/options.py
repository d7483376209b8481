"""The options that ``analyze`` and ``verify`` share."""

from pathlib import Path
from typing import Annotated

import typer

Counts = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[COUNTS]...",
        help="A matrix of counts, or a file for each sample.",
        show_default=False,
    ),
]
Samples = Annotated[Path | None, typer.Option(metavar="FILE", help="The sample sheet.")]
Design = Annotated[
    str | None,
    typer.Option(
        metavar="FORMULA",
        help='Such as "~ batch + condition". By default, the contrast\'s factor alone.',
    ),
]
Contrast = Annotated[
    tuple[str, str, str] | None,
    typer.Option(
        metavar="FACTOR NUMERATOR DENOMINATOR",
        help="What to compare. A positive fold change is higher in the numerator.",
    ),
]
At = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FACTOR=LEVEL",
        help="Where to compare, if the contrast's factor interacts with this one.",
    ),
]
Example = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Use a bundled experiment: airway, pasilla or geuvadis."),
]
GeneSets = Annotated[
    str | None,
    typer.Option(
        metavar="FILE_OR_NAME",
        help="A GMT, GMX or GRP file; or hallmark (the default for human genes), reactome, "
        "wikipathways, go_bp or positional.",
    ),
]
Pathways = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE_OR_FOLDER",
        help="KGML, SIF or an edge table. The default for human genes is twelve model-curated "
        "and simplified pathways.",
    ),
]
Members = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A GMT of the pathways' genes, for those without an edge."),
]
Sign = Annotated[
    list[str] | None,
    typer.Option(metavar="TYPE=SIGN", help="What a type of edge means: 1, -1, or 0 for none."),
]
Transcripts = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Each transcript's gene, for Salmon and kallisto."),
]
Strand = Annotated[
    str | None,
    typer.Option(
        metavar="KIND",
        help="For STAR: unstranded, forward or reverse. By default the counts decide.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The seed of all random draws.")]
