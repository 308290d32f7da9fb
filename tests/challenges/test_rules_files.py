"""A challenge as one file: its parts, their total, and what is refused."""

import random
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.challenge import parts as challenge_parts
from sceneaware_metrics.scoring.rules import OPTIONS

EXAMPLES = Path(__file__).parents[2] / "examples"
HEAD = "format_version = 1\n"
PART = "[[part]]\nname = 'a'\nref = 'ref.csv'\n"
OTHER = PART.replace("'a'", "'b'")


def values_of(board, system):
    rows = board.ranking[board.ranking["system"] == system]
    return dict(zip(rows["preset"], rows["value"], strict=True))


@pytest.fixture
def load(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")

    def loaded(text):
        (path := tmp_path / "examples" / "mine.toml").write_text(text, errors="replace")
        return sam.Challenge.load(path)

    return loaded


@pytest.mark.parametrize("lists_classes", [True, False])
def test_each_part_scores_as_if_it_were_alone(contest, lists_classes):
    if not lists_classes:
        contest.rules.write_text(re.sub(r".*classes = .*", "", contest.rules.read_text()))
    board = sam.compare({"mine": contest.scores()}, rules=contest.rules)
    short, long = (
        sam.evaluate(
            contest.folder / "hidden" / f"{name}.tsv",
            contest.scores(clips=clips, classes=classes),
            clips=contest.folder / f"{name}_clips.tsv",
            preset=preset,
            max_efpr=1000 if name == "short" else None,
        ).value
        for name, clips, classes, preset in (
            ("short", contest.short, ["cat", "dog"], "psds2"),
            ("long", contest.windows, ["car", "wind"], "dcase2024-maestro"),
        )
    )
    assert min(short, long) > 0
    expected = {"short": short, "long": long, "combined": short + long / 0.5}
    assert values_of(board, "mine") == pytest.approx(expected)
    extra = [] if lists_classes else ["bell"]
    assert [own.classes for own in board.results] == [
        ["cat", "dog", *extra],
        ["car", "wind", *extra],
    ]


def test_events_of_other_parts_are_no_false_positives_but_those_of_none_are():
    parts = [
        {"name": "pets", "ref": [("a", 0, 2, "dog")]},
        {"name": "traffic", "ref": [("b", 0, 2, "car")]},
    ]
    hits = [("a", 0, 2, "dog", 0.9), ("a", 0, 2, "car", 0.9), ("b", 0, 1, "car", 0.9)]
    columns = ["filename", "onset", "offset", "event_label", "confidence"]
    systems = {
        name: pd.DataFrame([*hits, row], columns=columns)
        for name, row in {
            "quiet": ("b", 1, 2, "car", 0.1),
            "odd label": ("a", 0, 1, "owl", 0.9),
            "odd clip": ("c", 0, 1, "dog", 0.9),
        }.items()
    }
    board = sam.Challenge(parts, "mean").compare(systems, threshold=0.5)
    assert values_of(board, "quiet") == pytest.approx(
        {"pets": 1, "traffic": 2 / 3, "combined": 5 / 6}
    )
    assert values_of(board, "odd label")["pets"] == 0.8
    ((system, part, message),) = board.failures
    assert (system, part) == ("odd clip", None)
    assert "row 4: the output has 1 clip that the challenge lacks: 'c'" in message

    listed = [part | {"classes": [part["ref"][0][3]]} for part in parts]
    assert (
        "1 label that the challenge lacks" in sam.Challenge(listed).compare(systems).failures[0][2]
    )
    lenient = [part | {"unknown_clips": "ignore"} for part in parts]
    assert values_of(sam.Challenge(lenient).compare(systems), "odd clip")["pets"] == 1


def test_a_list_of_clips_may_hide_which_are_scored():
    clips = pd.DataFrame({"filename": ["a", "decoy"]})
    part = {"name": "p", "ref": [("a", 0, 2, "dog")], "clips": clips}
    est = {"mine": [("a", 0, 2, "dog"), ("decoy", 0, 2, "dog")]}
    assert values_of(sam.Challenge([part]).compare(est), "mine") == {"p": 1}
    silent = sam.Challenge([part | {"unknown_clips": "silent"}])
    assert values_of(silent.compare(est), "mine") == {"p": 2 / 3}


def test_a_system_that_fails_in_one_part_has_no_total(contest):
    systems = {"whole": contest.scores(), "half": contest.scores(clips=contest.short)}
    board = sam.Challenge.load(contest.rules).compare(systems, bootstrap=20)
    assert [*values_of(board, "half")] == ["short"]
    assert [failure[:2] for failure in board.failures] == [("half", "long")]
    total = board.ranking.iloc[-1]
    assert total["preset"] == "combined" and total["low"] <= total["value"] <= total["high"]


def test_a_submission_is_read_once(contest, write, monkeypatch):
    folder, read = write(contest.files()), []
    reader = challenge_parts.read_system
    monkeypatch.setattr(
        challenge_parts, "read_system", lambda *given: read.append(1) or reader(*given)
    )
    board = sam.compare([folder], rules=contest.rules)
    assert read == [1]
    in_memory = sam.compare({folder.name: contest.scores()}, rules=contest.rules)
    assert values_of(board, folder.name) == values_of(in_memory, folder.name)


def test_the_command_takes_the_options_of_a_run(cli, contest, write):
    folder = write(contest.files())
    options = ["--scores", folder, "--bootstrap", 20, "--median-filter", 3, "--format", "json"]
    run = cli("--rules", contest.rules, *options)
    board = sam.compare([folder], rules=contest.rules, bootstrap=20, median_filter=3)
    assert run.json["ranking"] == board.to_dict()["ranking"]
    assert [row["preset"] for row in run.json["ranking"]] == ["short", "long", "combined"]
    assert "combined" in cli("--rules", contest.rules, "--scores", folder).out.lower()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PART, "must start with the line format_version = 1"),
        ("format_version = 2\n" + PART, "reads up to 1"),
        (HEAD + "[[part]\n", r"not valid TOML: .*line 2"),
        (HEAD, "has no parts"),
        (HEAD + "part = []", "number of parts must be between 1 and 50"),
        (
            HEAD + "combin = 'sum'\n" + PART,
            r"mine.toml: there is no key 'combin'. Did you mean 'combine'",
        ),
        (
            HEAD + PART + OTHER + "colar = 1",
            "part 'b': there is no key 'colar'. Did you mean 'collar'",
        ),
        (HEAD + PART + "combine = 'sum'", r"It belongs above the first \[\[part"),
        (HEAD + "[[part]]\nref = 'ref.csv'", "part 1: The part needs a name"),
        (HEAD + PART.replace("'a'", "'combined'"), "other than combined"),
        (HEAD + PART + PART, "two parts are called 'a'"),
        (HEAD + PART + "collar = '1'", "part 'a': collar must be a number"),
        (HEAD + PART + "onset_only = 'false'", "onset_only must be true or false"),
        (HEAD + PART + "classes = [1]", "must be text in quotes or a list whose entries are text"),
        (HEAD + PART + "collar = 1", "part 'a': collar= has no effect"),
        (HEAD + PART + "preset = 'psds3'", "part 'a': There is no preset 'psds3'"),
        (HEAD + PART + "rank_by = 'micro.hm'", "needs an incidence"),
        (HEAD + PART + "baseline = 2", "no effect without combine"),
        (HEAD + "combine = 'sum'\n" + PART + "baseline = 0", "baseline must be a number above 0"),
        (HEAD + "combine = 'max'\n" + PART, "sum or mean"),
        (HEAD + "combine = 'sum'\n" + PART + OTHER + "rank_by = 'micro.error_rate'", "no total"),
        (HEAD + "combine = 'sum'\n" + PART + OTHER + "bootstrap = 9", "resampled alike"),
        (HEAD + PART + "preset = 'mpauc'", "needs the durations"),
        (HEAD + PART + OTHER + "est_columns = 'onset=2'", "all parts need the same est_columns"),
        (
            HEAD + PART.replace("ref.csv", "gone.csv"),
            r"part 'a': .*examples.gone\.csv cannot be read",
        ),
        (HEAD + "[[part]]\nname = 'a'", "It has no ref"),
        (HEAD + "#" * 100_000, "past the limit"),
        (HEAD + "a." * 20_000 + "b = 1", "past the limit"),
        (HEAD + "a = " + "[" * 20_000, "nested too deeply"),
        (HEAD + "".join(PART.replace("'a'", f"'{n}'") for n in range(51)), "between 1 and 50"),
    ],
    ids=lambda text: text[-30:],
)
def test_bad_rules(load, text, message):
    with pytest.raises(sam.InputError, match=message):
        load(text).compare([EXAMPLES / "est.csv"])


@pytest.mark.parametrize(
    ("line", "keywords"),
    [
        ("", {"collar": 1}),
        ("", {"incidence": "tut"}),
        ("", {"threshold": "best"}),
        ("bootstrap = 10", {"bootstrap": 20}),
        ("threshold = 0.4", {"threshold": 0.3}),
        ("preset = 'dcase2023-task4b'", {"threshold": 0.3}),
    ],
)
def test_keywords_that_would_change_the_rules(load, line, keywords):
    with pytest.raises(sam.SettingError, match="would change the rules of"):
        sam.compare([EXAMPLES / "scores"], rules=load(HEAD + PART + line), **keywords)


def test_the_rules_name_the_reference(load):
    with pytest.raises(sam.SettingError, match="Give only the systems"):
        sam.compare(EXAMPLES / "ref.csv", [EXAMPLES / "est.csv"], rules=load(HEAD + PART))
    with pytest.raises(TypeError, match="Did you mean 'bootstrap'"):
        load(HEAD + PART).compare([EXAMPLES / "est.csv"], botstrap=10)


def test_paths_are_relative_to_the_file(load, tmp_path):
    folder = tmp_path / "examples"
    sam.Incidence.load("tut").save(folder / "mine.json")
    (folder / "map.csv").write_text("fan,car\n")
    (folder / "t.json").write_text('{"car": 0.3}')
    keys = {"incidence": "mine.json", "map_labels": "map.csv", "threshold": "t.json"}
    keys |= {"clips": "clips.csv", "optional": "submissions/cautious.csv"}
    text = "".join(f"{key} = '{name}'\n" for key, name in keys.items()) + "classes = ['car']"
    board = load(HEAD + PART + text).compare([folder / "scores"])
    assert board.failures == []
    (result,) = board.results
    given = {key: folder / name for key, name in keys.items()}
    alone = sam.evaluate(folder / "ref.csv", folder / "scores", classes=["car"], **given)
    assert result.signature.replace("preset:a ", "") == alone.signature
    assert result.value == alone.value


def test_fuzzed_rules_are_scored_or_refused(load):
    generator, original = random.Random(0), (EXAMPLES / "rules.toml").read_text()
    keys = [*sorted(OPTIONS), "ref", "baseline", "name", "part", "max_rows", "task", "combine"]
    values = """0 1 -1 3 0.5 nan inf 1e308 99999999999999999999 true '' 'x' '.' 'best' 'event' '('
        'precision:' 'psds1' 'ref.csv' 'scores' 'per-clip' [] [3] [''] ['x'] [[1]] {} {a=1} {a='b'}
        {a=nan} 1979-05-27 "\\u0000" 'onset=2' 'tut'""".split()  # noqa: SIM905
    outcomes = set()
    for _ in range(400):
        lines = original.splitlines()
        if generator.random() < 0.8:
            key = generator.choice(keys)
            lines = [line for line in lines if not line.startswith(f"{key} =")]
            lines.insert(generator.randint(1, len(lines)), f"{key} = {generator.choice(values)}")
        text = "\n".join(lines)
        if lines == original.splitlines():
            place = generator.randrange(len(text))
            text = text[:place] + generator.choice('"[]=.\n\\#é ') + text[place + 1 :]
        try:
            board = load(text).compare({"mine": [("desk_1.wav", 0, 1, "fan")]})
            assert not any("unforeseen" in failure.message for failure in board.failures), text
            outcomes.add("scored")
        except sam.InputError:
            outcomes.add("refused")
    assert outcomes == {"scored", "refused"}


@pytest.mark.parametrize(
    ("year", "baselines"), [(2021, (0.353, 0.553)), (2022, (0.336, 0.536)), (2023, (0.359, 0.562))]
)
def test_the_rules_of_earlier_years(year, baselines):
    weights = sam.Challenge.load(EXAMPLES / "rules" / f"dcase{year}-task4.toml").weights
    assert [*weights] == ["psds1", "psds2"]
    assert [*weights.values()] == pytest.approx([0.5 / own for own in baselines])


def test_the_rules_of_2022_on_the_real_baseline(shared, tmp_path):
    shutil.copytree(EXAMPLES / "rules", tmp_path, dirs_exist_ok=True)
    ref, clips = (shared / "desed" / f"validation{end}.tsv" for end in ("", "_durations"))
    shutil.copy(ref, tmp_path / "desed.tsv")
    shutil.copy(clips, tmp_path / "desed_durations.tsv")
    points = sam.OperatingPoints(sorted((shared / "desed" / "operating_points").iterdir())[5::10])
    challenge = sam.Challenge.load(tmp_path / "dcase2022-task4.toml")
    psds1, psds2 = (
        result.value
        for result in sam.evaluate_all(ref, points, clips=clips, preset=["psds1", "psds2"]).values()
    )
    expected = {"psds1": psds1, "psds2": psds2, "combined": (psds1 / 0.336 + psds2 / 0.536) / 2}
    assert values_of(challenge.compare({"b": points}), "b") == pytest.approx(expected)
    assert challenge.check(shared / "desed" / "predictions0.5.csv").passed
