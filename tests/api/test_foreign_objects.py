"""Inputs made by the packages that people already use."""

import copy

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam

TRUE = {"a.wav": [(0.5, 1.5, "cat"), (2.0, 3.0, "dog")], "b.wav": []}
DETECTED = {"a.wav": [(0.5, 1.5, "cat")], "b.wav": [(1.0, 2.0, "dog")]}
TARGETS = np.zeros((2, 8, 2), np.float32)
TARGETS[0, 1:3, 0] = TARGETS[0, 4:6, 1] = 1
VALUES = np.zeros((2, 8, 2), np.float32)
VALUES[0, 1:3, 0] = VALUES[1, 2:4, 1] = 0.9


def counts(ref, est, **options):
    micro = sam.evaluate(ref, est, criterion="event", **options).micro
    return micro["tp"], micro["fp"], micro["fn"]


def records(clips, keys=("filename", "onset", "offset", "event_label")):
    return [
        dict(zip(keys, (clip, *event), strict=False))
        for clip, events in clips.items()
        for event in events or [()]
    ]


def framed(values, **timing):
    return sam.Scores(values, list(TRUE), ["cat", "dog"], **timing or {"hop": 0.5})


OLD_KEYS = "file", "event_onset", "event_offset", "event_label"


@pytest.mark.parametrize(
    "convert",
    [
        dict,
        records,
        lambda clips: records(clips, OLD_KEYS),
        lambda clips: records(clips)[:1] + records(clips, OLD_KEYS)[1:],
        lambda clips: iter(records(clips)),
        lambda clips: pd.DataFrame(records(clips)).to_dict("records"),
        lambda clips: pd.DataFrame(records(clips)).to_dict("list"),
        lambda clips: pd.DataFrame(records(clips)).to_dict(),
        lambda clips: pd.DataFrame(records(clips)).to_numpy(),
        lambda clips: pd.DataFrame(records(clips)).itertuples(),
        lambda clips: dict(list(pd.DataFrame(records(clips)).groupby("filename"))),
        lambda clips: {clip: [list(e) for e in events] for clip, events in clips.items()},
    ],
)
def test_plain_python_and_pandas_shapes(convert):
    assert counts(convert(TRUE), convert(DETECTED)) == (1, 1, 1)


@pytest.mark.parametrize("name", ["audio", "recording", "clip"])
def test_a_clip_may_be_named_like_a_column(name):
    assert counts({name: TRUE["a.wav"]}, {name: DETECTED["a.wav"]}, clips={name: 4}) == (1, 0, 1)
    assert counts({name: []}, {name: DETECTED["a.wav"]}) == (0, 1, 0)
    assert counts(TRUE, DETECTED, clips={name: list(TRUE), "duration": [4, 4]}) == (1, 1, 1)


def test_inputs_are_not_changed():
    given = records(TRUE, OLD_KEYS), DETECTED, {"a.wav": {"duration": 4}, "b.wav": {"duration": 4}}
    before = copy.deepcopy(given)
    counts(given[0], given[1], clips=given[2])
    assert given == before


@pytest.mark.parametrize(
    "odd",
    [
        {"filename": "a.wav", "from": 1, "to": 2, "what": "cat"},
        {"filename": "a.wav", "from": 1, "to": 2, "event_label": "cat"},
        {"filename": "a.wav", "t": 1, "duration": 2, "what": "cat"},
        {"filename": "a.wav", "tags": ["cat"]},
    ],
)
def test_a_record_that_is_not_understood_is_never_skipped(odd):
    with pytest.raises(sam.InputError, match="row 3"):
        counts(TRUE, [*records(DETECTED), odd])


def test_target_matrices_are_a_reference():
    assert counts(framed(TARGETS), framed(VALUES)) == (1, 1, 1)
    assert counts(framed(TARGETS.astype(bool)), DETECTED) == (1, 1, 1)
    with pytest.raises(sam.InputError, match="Scores"):
        counts(TARGETS, VALUES)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "bfloat16"])
def test_tensors_with_gradients(dtype):
    torch = pytest.importorskip("torch")
    values = torch.tensor(VALUES, requires_grad=True).to(getattr(torch, dtype))
    channels_first = values.transpose(1, 2).contiguous()
    scores = framed(channels_first.transpose(1, 2), timestamps=torch.arange(9) / 2)
    targets = framed(torch.tensor(TARGETS))
    durations = dict(zip(TRUE, torch.tensor([4.0, 4.0]), strict=True))
    assert counts(targets, scores, clips=durations) == (1, 1, 1)
    assert counts(targets, framed(list(values)), threshold=0.9) == (0, 0, 2)
    assert counts(targets, scores, threshold=torch.tensor(0.25)) == (1, 1, 1)
    assert values.requires_grad


def test_events_as_tensors():
    torch = pytest.importorskip("torch")
    rows = {"a.wav": torch.tensor([[100.02, 101.0, 3]], requires_grad=True)}
    cells = [{"filename": "a.wav", "onset": torch.tensor(100.02), "offset": torch.tensor(101)}]
    cells[0]["label"] = torch.tensor(3)
    for estimate in rows, cells:
        result = sam.evaluate({"a.wav": [(100.02, 101, 3)]}, estimate, criterion=sam.Segment(0.02))
        assert result.value == 1


def test_dcase_util_containers(shared):
    container = pytest.importorskip("dcase_util").containers.MetaDataContainer
    assert counts(container(records(TRUE, OLD_KEYS)), container(records(DETECTED))) == (1, 1, 1)
    for paths in [
        [shared / f"street/street_fold1_{side}.txt" for side in ("reference", "detected")],
        [shared / "desed/validation.tsv", shared / "desed/predictions0.5.csv"],
    ]:
        tables = [sam.read_events(path) for path in paths]
        loaded = [container(table.to_dict("records")) for table in tables]
        if paths[0].suffix == ".txt":
            loaded = [container().load(str(path)) for path in paths]
        found, expected = (
            sam.evaluate(*given, name="estimate").to_dict() for given in (loaded, paths)
        )
        # A result names the columns that were read, which only a file without a header numbers.
        del found["columns"], expected["columns"]
        assert found == expected


def test_sed_scores_eval_shapes(shared):
    peer = pytest.importorskip("sed_scores_eval")
    folder = shared / "dcase2023"
    truth = peer.io.read_ground_truth_events(folder / "ground_truth.tsv")
    durations = peer.io.read_audio_durations(folder / "audio_durations.tsv")
    tables = {path.stem: peer.io.read_sed_scores(path) for path in (folder / "scores").iterdir()}
    lazy, _ = peer.io.parse_scores(folder / "scores")
    for scores in tables, lazy:
        result = sam.psds(truth, scores, sam.PSDS1, clips=durations)
        assert result.value == pytest.approx(0.2697432829693092, abs=1e-9)
    decoded = peer.base_modules.detection.scores_to_event_list(tables, thresholds=0.5)
    assert counts(truth, decoded) == counts(truth, tables)
