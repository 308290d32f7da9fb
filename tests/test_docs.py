"""The examples in the README and the manual run, and print what they show."""

import contextlib
import io
import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import sceneaware_metrics as sam

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED_PAGES = sorted((ROOT / "tests/stored").glob("manual-*/*.md"))
EXTRAS = ("torch", "distributed")  # an example that uses one runs where it is installed
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def has_examples(page):
    return page.name != "training.md" and re.search("```python|^score-sed ", page.read_text(), re.M)


def run_shell(block, cli, monkeypatch):
    """Only `cd` and `score-sed`: installing and testing have checks of their own."""
    printed = ""
    for line in block.replace("\\\n", " ").splitlines():
        program, *arguments = shlex.split(line, comments=True) or [""]
        if program == "cd":
            monkeypatch.chdir(arguments[0])
        elif program == "score-sed":
            run = cli(*arguments)
            assert run.status == 0, f"{line}\n{run.err}"
            printed += run.out
    return printed


def run_page(text, cli, tmp_path, monkeypatch, is_tutorial=False):
    """A `text` block that follows an example holds lines of its output.

    Each example starts in the root folder, except in a tutorial, which is one shell session.
    """
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    names, printed = {"__name__": "example"}, None
    for language, block in BLOCK.findall(text):
        if not is_tutorial:
            monkeypatch.chdir(tmp_path)
        if language == "text" and printed is not None:
            shown = [line for line in block.splitlines() if line.strip() not in ("", "...")]
            assert [line for line in shown if line not in printed.splitlines()] == [], printed
            continue
        printed = None
        if language == "sh":
            printed = run_shell(block, cli, monkeypatch)
        elif language == "python" and all(find_spec(n) for n in EXTRAS if n in block):
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(compile(block, "example", "exec"), names)
            printed = output.getvalue()


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page)], ids=name_of)
def test_examples(page, cli, tmp_path, monkeypatch):
    run_page(page.read_text(), cli, tmp_path, monkeypatch, page.parent.name == "tutorials")


@pytest.mark.parametrize("page", RELEASED_PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_examples_of_earlier_releases(page, cli, tmp_path, monkeypatch):
    run_page(page.read_text(), cli, tmp_path, monkeypatch)


def test_the_api_reference_has_every_public_name():
    documented = re.findall(r"\w+$", (ROOT / "docs/api.rst").read_text(), re.MULTILINE)
    assert set(sam.__all__) - set(documented) == {"__version__"}


def test_the_page_on_the_command_has_every_option(cli):
    flags, page = r"--[a-z][a-z-]+", (ROOT / "docs/command.md").read_text()
    offered = set(re.findall(flags, cli("--help").out))
    assert offered - set(re.findall(flags, page)) == {"--version"}


def test_the_tutorial_shows_the_real_rules_file():
    rules = (ROOT / "examples/rules.toml").read_text()
    assert rules in (ROOT / "docs/tutorials/challenge.md").read_text()


def test_an_example_that_shows_output_must_print_it(cli, tmp_path, monkeypatch):
    with pytest.raises(AssertionError):
        run_page("```python\npass\n```\n\n```text\n1\n```", cli, tmp_path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []
