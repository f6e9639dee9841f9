import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer.main

import foldwise
from foldwise.cli.commands import app
from foldwise.families.registry import FAMILIES
from foldwise.messages import section
from tests.cli.running import run_here
from tests.releases.interface import public_objects

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def read(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"^```(python|console)\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
@pytest.mark.slow
def test_examples_run(page, tmp_path, monkeypatch, capfd):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in examples(page):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
            continue
        for line in block.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            ending = run_here(capfd, *arguments)
            assert (program, ending.status) == ("foldwise", 0), ending.err


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "examples" / "README.md", ROOT / "CHANGELOG.md"]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", read(page), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", read(linked), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles
                ]


def test_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read(PAGES[0])] == []


def test_reference_has_every_flag_and_public_name():
    commands = typer.main.get_command(app).commands.values()
    flags = {
        name for each in commands for param in each.params for name in param.opts if "--" in name
    }
    assert [name for name in (*flags, *foldwise.__all__) if name not in read("reference.md")] == []


def test_study_page_has_every_family_and_finding():
    codes = [code for code in section("study") if not code.endswith("-remedy")]
    assert [name for name in (*FAMILIES, *codes) if f"`{name}`" not in read("study.md")] == []


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
@pytest.mark.parametrize(("name", "offered"), public_objects().items(), ids=list(public_objects()))
def test_each_public_name_has_an_example_that_runs(name, offered, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {offered.__name__: offered}
    example = doctest.DocTestParser().get_doctest(offered.__doc__, names, name, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert (failed, tried > 0) == (0, True)
