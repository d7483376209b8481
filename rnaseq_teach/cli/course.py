"""The commands for students and teachers."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from rnaseq_teach.cli.terminal import plain_errors


def lessons(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where your copies go.")] = Path(
        "my-lessons"
    ),
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Also write the worked lessons, to DIR/solutions.")
    ] = False,
    launch: Annotated[bool, typer.Option(help="Open JupyterLab in the folder.")] = True,
) -> None:
    """Copy the lessons to a folder and open them. Your own edits are never overwritten."""
    from rnaseq_teach.course.copies import write_lessons

    with plain_errors():
        written = write_lessons(folder, solutions=solutions)
    n_new = sum(written.values())
    typer.echo(f"Wrote {n_new} notebooks to {folder}.")
    if n_new < len(written):
        typer.echo(f"Kept {len(written) - n_new} that were there. Rename one to get a fresh copy.")
    if launch:
        raise typer.Exit(subprocess.call([sys.executable, "-m", "jupyterlab"], cwd=folder))
