"""The library as people meet it in `help()` and in an editor."""

import doctest
import inspect
import pkgutil
import pydoc
import re
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import sceneaware_metrics as sam
from sceneaware_metrics import report
from sceneaware_metrics.cli.score import score
from sceneaware_metrics.scoring.rules import OPTIONS, PARAMETERS

ROOT = Path(__file__).parents[2]
PUBLIC = [
    found
    for module in (sam, report)
    for found in (getattr(module, name) for name in module.__all__)
    if callable(found)
]


def modules_with_examples():
    needs_torch = ("training", "torchmetrics", "cli/train")
    for module in pkgutil.walk_packages(sam.__path__, "sceneaware_metrics.", lambda name: None):
        path = Path(module.module_finder.find_spec(module.name).origin)
        is_importable = find_spec("torch") or not any(n in path.as_posix() for n in needs_torch)
        if ">>>" in path.read_text() and is_importable:
            yield module.name


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_in_docstrings(name, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(import_module(name), extraglobs={"sam": sam})
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_a_public_name_has_an_example_and_real_types(public):
    assert ">>>" in public.__doc__
    if not (isinstance(public, type) and issubclass(public, Exception)):
        parameters = inspect.signature(public).parameters.values()
        assert [
            p.name for p in parameters if str(p.annotation).removeprefix("typing.") == "Any"
        ] == []
        assert [p.name for p in parameters if p.kind is p.VAR_KEYWORD] == []


@pytest.mark.parametrize("function", [sam.evaluate, sam.compare, sam.tune, sam.Accumulator])
def test_help_shows_each_keyword(function):
    shown = pydoc.render_doc(function, renderer=pydoc.plaintext)
    assert [name for name in OPTIONS if not re.search(rf"\b{name}(: [^=]+)? ?= ?None", shown)] == []
    assert "merge_gap: Join the events" in shown


def test_each_option_of_the_rules_is_a_keyword():
    assert set(PARAMETERS) <= set(OPTIONS) <= {o.name for o in score.params}


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TypeError, match="Did you mean 'threshold'"):
        sam.evaluate([(0, 1, "dog")], [], treshold=0.3)


def test_errors_name_keywords_in_the_library_and_flags_in_the_command(cli, write):
    folder = write({"ref.csv": "a.wav,0,1,dog", "est.csv": "b.wav,0,1,dog"})
    with pytest.raises(sam.InputError, match="unknown_clips='ignore'") as caught:
        sam.evaluate(folder / "ref.csv", folder / "est.csv")
    assert "--" not in str(caught.value)
    assert (
        "--unknown-clips ignore"
        in cli("--ref", folder / "ref.csv", "--est", folder / "est.csv").err
    )


def test_the_first_screen_of_the_help_is_enough_for_the_main_job(cli):
    screen = "\n".join(cli("--help").out.splitlines()[:24])
    assert "score-sed --ref ref.csv --est est.csv --incidence tut" in screen
    assert all(f"  {flag} " in screen for flag in ("--ref", "--est", "--incidence", "--preset"))
