import shlex

import pytest
from typer.testing import CliRunner

from foldwise.cli.commands import app
from foldwise.report.commands import commands, quoted
from foldwise.report.words import Words
from tests.report.studies import customers, study, summary


@pytest.mark.parametrize("path", ["run", "my run", 'a"; --', "it's", "$(x) `y`", "结果", "~", "*"])
def test_a_shell_reads_the_folder_as_one_plain_word(path):
    assert shlex.split(quoted(path, windows=False)) == [path]
    assert path == "run" or quoted(path, windows=False).startswith("'")


@pytest.mark.parametrize(
    ("path", "written"),
    [
        (r"C:\结果\run", r"C:\结果\run"),
        (r"C:\R&D\my run", r'"C:\R&D\my run"'),
        ("$it's", "'$it''s'"),
    ],
)
def test_windows_gets_its_own_quotes(path, written):
    assert quoted(path, windows=True) == written


def test_the_commands_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = "-it's mine"
    study("tree").save(folder)
    for name in ("next-month.csv", "outcomes.csv"):
        customers(seed=5).write_csv(name)
    written = [command for _, command in commands(summary("tree"), folder, Words("en"))]
    assert len(written) == 5
    for command in written:
        result = CliRunner().invoke(app, shlex.split(command)[1:])
        assert result.exit_code == 0, (command, result.exception)
    assert "reason_3" in (tmp_path / "scored.csv").read_text()
