import nbformat
from typer.testing import CliRunner

from rnaseq_teach.cli import app
from rnaseq_teach.course.copies import lesson_files


def lessons(*arguments):
    result = CliRunner().invoke(app, ["lessons", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    return result.output


def test_copies_are_valid_notebooks_without_solutions(tmp_path):
    lessons(tmp_path, "--no-launch")
    copies = list(tmp_path.rglob("*.ipynb"))
    assert len(copies) == len(lesson_files())
    for path in copies:
        nbformat.validate(nbformat.read(path, as_version=4))
        assert b"SOLUTION" not in path.read_bytes()


def test_an_edited_copy_survives_and_a_deleted_one_returns(tmp_path):
    lessons(tmp_path, "--no-launch")
    edited, deleted = tmp_path / "02_gamma_poisson.ipynb", tmp_path / "15_spia.ipynb"
    edited.write_text("my work")
    deleted.unlink()
    assert "Kept" in lessons(tmp_path, "--no-launch", "--solutions")
    assert edited.read_text() == "my work"
    assert deleted.exists()
    assert b"SOLUTION" in (tmp_path / "solutions" / edited.name).read_bytes()


def test_jupyterlab_opens_in_the_folder(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "subprocess.call", lambda command, cwd: calls.append((command[1:], cwd)) or 0
    )
    lessons(tmp_path)
    assert calls == [(["-m", "jupyterlab"], tmp_path)]
