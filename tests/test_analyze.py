"""``rnaseq-teach analyze`` on a user's own files."""

import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import rnaseq_teach as rt
from rnaseq_teach.analysis.identifiers import match
from rnaseq_teach.cli import app
from rnaseq_teach.resources import folder
from tests.io.layouts import COUNTS, LAYOUTS, ODD_IDS, SHEET, tsv, write
from tests.reference_cases import REFERENCE, reference

TREATED = ("--contrast", "condition", "treated", "control")
HOSTILE = "<script>alert(1)</script>$\\x{$"


def analyze(tmp_path, files, *options, sheet=SHEET):
    (samples,) = write(tmp_path, {"samples.tsv": tsv(sheet)})
    arguments = [
        "analyze",
        *write(tmp_path, files),
        "--samples",
        samples,
        "--out",
        tmp_path / "out",
        *options,
    ]
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("rnaseq_teach.report.figures._draw", lambda *_, **__: "")


@pytest.mark.usefixtures("no_figures")
def test_every_layout_gives_the_same_genes_table(tmp_path):
    tables = set()
    for number, files in enumerate(LAYOUTS.values()):
        (here := tmp_path / str(number)).mkdir()
        result = analyze(here, files, *TREATED, sheet=SHEET[::-1])
        assert result.exit_code == 0, result.output
        tables.add((here / "out" / "genes.tsv").read_bytes())
    assert len(tables) == 1


@pytest.mark.usefixtures("no_figures")
def test_salmon_gives_the_table_of_tximport_with_deseq2(tmp_path):
    inputs = REFERENCE / "tximport"
    options = [
        *sorted((inputs / "salmon").iterdir()),
        "--transcripts",
        inputs / "transcripts.tsv.gz",
        "--contrast",
        "condition",
        "b",
        "a",
    ]
    assert analyze(tmp_path, {}, *options, sheet=reference("tximport/samples")).exit_code == 0
    ours = pd.read_csv(tmp_path / "out" / "genes.tsv", sep="\t", index_col=0)
    np.testing.assert_allclose(
        ours.iloc[:, :6], reference("tximport/salmon").iloc[:, :6], rtol=1e-3, atol=1e-6
    )


@pytest.mark.usefixtures("no_figures")
def test_without_gene_sets_other_species_skip_the_pathways_and_say_so(tmp_path):
    assert analyze(tmp_path, LAYOUTS["star reverse"], *TREATED).exit_code == 0
    out = tmp_path / "out"
    assert {path.name for path in out.iterdir()} == {
        "genes.tsv",
        "results.xlsx",
        "report.html",
        "run.json",
    }
    assert "left out. The bundled collection is for human genes" in (out / "report.html").read_text(
        encoding="utf-8"
    )
    assert "reverse" in json.loads((out / "run.json").read_text())["remarks"][0]


def test_names_stay_text_in_the_page_the_figures_and_the_workbook(tmp_path):
    genes = list(COUNTS.index)
    counts = COUNTS.rename(columns={"control1": HOSTILE})
    counts.iloc[1:9, 3:] *= 20
    sets, edges = write(
        tmp_path,
        {
            "sets.gmt": "\t".join([f"={HOSTILE}", "na", *genes[:20]]),
            "edges.tsv": "pathway_id\tsource\ttarget\tsign\n"
            + "".join(f"{HOSTILE}\t{gene}\t{HOSTILE}\t1\n" for gene in genes[:5]),
        },
    )
    sheet = SHEET.rename({"control1": HOSTILE}).replace("treated", HOSTILE)
    options = [
        "--contrast",
        "condition",
        HOSTILE,
        "control",
        "--gene-sets",
        sets,
        "--pathways",
        edges,
    ]
    result = analyze(tmp_path, {"counts.tsv": tsv(counts)}, *options, sheet=sheet)
    assert result.exit_code == 0, result.output
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert re.search("1 look like dates", page)
    book = openpyxl.load_workbook(tmp_path / "out" / "results.xlsx")
    assert book.sheetnames == ["genes", "ora", "gsea", "spia"]
    assert {(cell.data_type, cell.number_format) for sheet in book for cell in sheet["A"]} == {
        ("s", "@")
    }
    assert [cell.value for cell in book["genes"]["A"][-len(ODD_IDS) :]] == ODD_IDS


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("n", "design", "null"),
    [
        (7, "~ condition", "samples"),
        (6, "~ condition", "genes"),
        (7, "~ batch + condition", "genes"),
    ],
)
def test_samples_are_permuted_in_two_plain_groups_of_seven(tmp_path, n, design, null):
    truth = rt.simulate.experiment(n, n_genes=100, levels=500, rng=0)
    counts = truth.counts.copy()
    counts.iloc[:20, n:] *= 2
    (sets,) = write(tmp_path, {"sets.gmt": "\t".join(["raised", "na", *counts.index[:20]])})
    sheet = truth.samples.assign(batch=list("xy") * n)
    assert (
        analyze(
            tmp_path,
            {"c.tsv": tsv(counts)},
            *TREATED,
            "--design",
            design,
            "--gene-sets",
            sets,
            sheet=sheet,
        ).exit_code
        == 0
    )
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert f"{null.capitalize()} were permuted" in page
    assert ("smallest attainable padj" in page) == ("<th>fdr</th>" in page) == (null == "samples")
    assert pd.read_csv(tmp_path / "out" / "gsea.tsv", sep="\t")["NES"].item() > 1


@pytest.mark.usefixtures("no_figures")
def test_the_contrasts_factor_is_always_categorical(tmp_path):
    result = analyze(
        tmp_path,
        LAYOUTS["tsv"],
        "--contrast",
        "day",
        "3",
        "1",
        sheet=SHEET.assign(day=[1, 2, 3] * 2),
    )
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        (COUNTS.T, TREATED, "transposed"),
        (
            COUNTS.rename(columns={"control1": "control.1"}),
            TREATED,
            "Is 'control.1' its 'control1'",
        ),
        (COUNTS, (), "--contrast"),
        (COUNTS, ("--contrast", "condition", "dosed", "control"), "no level 'dosed'"),
        (COUNTS, (*TREATED, "--design", "~ batch + condition"), "C(batch)"),
        (COUNTS, (*TREATED, "--design", "~ sex * condition"), "--at sex=f"),
        (COUNTS, (*TREATED, "--gene-sets", "hallmark"), "The sets have"),
        (COUNTS, (*TREATED, "--gene-sets", "kegg"), "neither a file nor"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(tmp_path, counts, options, message):
    result = analyze(
        tmp_path,
        {"c.tsv": tsv(counts)},
        *options,
        sheet=SHEET.assign(batch=[1, 2, 3] * 2, sex=list("fmf") * 2),
    )
    assert result.exit_code == 2
    assert message in result.output
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("data_ids", ["ensembl", "symbol", "entrez"])
@pytest.mark.parametrize("set_ids", ["ensembl", "symbol", "entrez"])
def test_human_ids_of_any_kind_are_matched(data_ids, set_ids):
    known = pd.read_csv(
        folder("data") / "human_gene_ids.tsv.gz", sep="\t", dtype=str
    ).drop_duplicates("symbol", keep=False)[500:540]
    genes = pd.DataFrame({"baseMean": 9.0, "padj": 0.01, "log2FoldChange": 2.0}, known[data_ids])
    sets = {"set": list(known[set_ids][:10])}
    matched = match(genes, sets)
    assert list(matched.genes.loc[matched.sets(sets)["set"], "gene"]) == list(known[data_ids][:10])
