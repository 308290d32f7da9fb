"""Scoring regions of long recordings equals scoring the same regions as separate clips."""

import pickle

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam

CLASSES = ["dog", "fan", "owl"]
INCIDENCE = {"home": ["dog", "fan"], "wood": ["owl", "dog"]}
REGIONS = pd.DataFrame(
    [
        ("b.wav", 0, 8, "wood", "east"),
        ("a.wav", 12.5, 20, "wood", "west"),
        ("a.wav", 2.25, 12.5, "home", "west"),
        ("a.wav", 24, 29.75, "home", "east"),
    ],
    columns=["filename", "onset", "offset", "scene_label", "site"],
)
CLIPS = {
    str(n): {"duration": row.offset - row.onset, "scene_label": row.scene_label}
    for n, row in REGIONS.iterrows()
}
CRITERIA = ["segment", "event", "overlap", "intersection", "clip"]


def random_events(seed, count=80):
    random = np.random.default_rng(seed)
    onset = random.integers(0, 110, count) / 4
    columns = {"filename": random.choice(["a.wav", "b.wav"], count), "onset": onset}
    columns["offset"] = np.minimum(onset + random.integers(0, 12, count) / 4, 30)
    return pd.DataFrame(columns | {"event_label": random.choice(CLASSES, count)})


def cut_by_hand(events):
    pieces = [
        {
            **event._asdict(),
            "filename": str(n),
            "onset": max(event.onset, region.onset) - region.onset,
            "offset": min(event.offset, region.offset) - region.onset,
        }
        for n, region in REGIONS.iterrows()
        for event in events.itertuples(index=False)
        if event.filename == region.filename
        if event.onset < region.offset
        if event.offset > region.onset or event.onset == region.onset
    ]
    return pd.DataFrame(pieces)


def random_scores(seed):
    values = np.random.default_rng(seed).random((2, 60, 3))
    return sam.Scores(values, ["a.wav", "b.wav"], CLASSES, hop=0.5)


@pytest.mark.parametrize("threshold", [None, 0.4, "best"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_regions_count_like_clips(criterion, threshold):
    ref = random_events(0)
    est = pd.concat([ref[::2], random_events(1, 40)], ignore_index=True)
    est["confidence"] = np.random.default_rng(2).random(len(est))
    options = {"incidence": INCIDENCE, "criterion": criterion, "threshold": threshold}
    result = sam.evaluate(ref, est, regions=REGIONS, **options)
    expected = sam.evaluate(cut_by_hand(ref), cut_by_hand(est), clips=CLIPS, **options)
    assert result.micro["tp"] > 0
    pd.testing.assert_frame_equal(result.by_class, expected.by_class)
    pd.testing.assert_frame_equal(result.by_scene, expected.by_scene)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_frame_scores_are_smoothed_in_the_whole_file_and_then_cut(criterion):
    ref, scores = random_events(3), random_scores(4)
    options = {"incidence": INCIDENCE, "criterion": criterion, "regions": REGIONS}
    result = sam.evaluate(ref, scores, median_filter=3, **options)
    assert result.micro == pytest.approx(
        sam.evaluate(ref, scores.detections(0.5, 3), **options).micro, nan_ok=True
    )


@pytest.mark.parametrize("options", [{"preset": "psds2"}, {"preset": "dcase2024-maestro"}])
def test_sweeps_of_frame_scores_equal_those_of_the_cut_scores(options):
    ref, scores = random_events(5), random_scores(6)
    blocks, edges = [], []
    for _, region in REGIONS.iterrows():
        first, stop = int(region.onset * 2), int(np.ceil(region.offset * 2))
        blocks.append(scores.values[scores.clips.index(region.filename)][first:stop])
        edges.append(np.arange(first, stop + 1).clip(region.onset * 2, region.offset * 2) / 2)
        edges[-1] -= region.onset
    pieces = sam.Scores(blocks, list(CLIPS), CLASSES, timestamps=edges)
    if "psds2" in options.values():
        options = options | {"max_efpr": 10_000}
    expected = sam.evaluate(cut_by_hand(ref), pieces, clips=CLIPS, **options).value
    assert expected > 0
    assert sam.evaluate(ref, scores, regions=REGIONS, **options).value == pytest.approx(expected)


def test_only_the_regions_count_towards_false_positives_per_hour():
    ref, est = [("a", 610, 612, "owl")], [("a", 620, 621, "owl"), ("a", 660, 661, "owl")]
    regions = [{"filename": "a", "onset": 600, "offset": 660}]
    result = sam.evaluate(ref, est, criterion="event", regions=regions, clips=3600)
    assert (result.micro["fp"], result.micro["fp_per_hour"]) == (1, 60)


def test_outputs_give_the_file_and_the_time_in_it():
    ref, est = [("a.wav", 25, 27, "dog")], [("a.wav", 19, 22, "fan"), ("a.wav", 25.5, 27, "dog")]
    result = sam.evaluate(ref, est, INCIDENCE, "event", regions=REGIONS)
    result = pickle.loads(pickle.dumps(result))
    first = result.errors.iloc[0][["error", "clip", "scene", "onset", "offset"]].tolist()
    assert first == ["severe", "a.wav", "wood", 19, 20]
    assert result.detections["onset"].tolist() == [19, 25.5]
    assert result.boundaries[["clip", "onset"]].to_numpy().tolist() == [["a.wav", 25]]
    assert result.by_clip.loc["a.wav [12.5, 20]", "fp2"] == 1
    assert "regions are scored as having no events: 'b.wav'" in result.notices[0]


def test_a_timeline_shows_a_region_at_its_time_in_the_file():
    report = pytest.importorskip("sceneaware_metrics.report")
    result = sam.evaluate([("a.wav", 25, 27, "dog")], [], regions=REGIONS)
    assert report.plot_timelines(result).axes[0].get_xlim() == (24, 29.75)


def test_the_regions_of_a_file_are_one_unit_and_take_its_facts():
    regions = REGIONS[["filename", "onset", "offset"]]
    clips = {"a": {"scene_label": "home", "site": "x"}, "b": {"scene_label": "wood", "site": "y"}}
    result = sam.evaluate(
        random_events(0), random_events(1), INCIDENCE, regions=regions, clips=clips
    )
    assert result.reference.groups == ["a.wav", "a.wav", "a.wav", "b.wav"]
    assert result.by("site").to_numpy() == pytest.approx(result.by_scene.to_numpy(), nan_ok=True)


def test_a_gate_predicts_the_scene_of_a_whole_file():
    ref, scores = random_events(3), random_scores(4)
    gate = {"a.wav": "home", "b.wav": "wood"}
    detections = sam.evaluate(ref, scores, INCIDENCE, regions=REGIONS, gate=gate).detections
    assert detections.groupby("filename")["event_label"].agg(set).to_dict() == {
        "a.wav": {"dog", "fan"},
        "b.wav": {"dog", "owl"},
    }


def test_accumulators_folds_and_challenges_agree_with_evaluate():
    ref, est = random_events(0), random_events(1)
    options = {"incidence": INCIDENCE, "regions": REGIONS}
    expected = sam.evaluate(ref, est, **options)
    files = [(ref[ref.filename == name], est[est.filename == name]) for name in ("a.wav", "b.wav")]
    accumulator = sam.Accumulator(**options).update(*files[0]).update(*files[1])
    pooled = sam.pool(sam.evaluate(*fold, unknown_clips="ignore", **options) for fold in files)
    board = sam.Challenge([{"name": "all", "ref": ref, **options}]).compare({"mine": est})
    for result in (accumulator.compute(), pooled, board.results[0]):
        pd.testing.assert_frame_equal(result.errors, expected.errors)


def test_an_incidence_is_derived_region_by_region(cli, tmp_path):
    REGIONS.to_csv(tmp_path / "regions.csv", index=False)
    (tmp_path / "dev.csv").write_text("a.wav,3,4,fan\na.wav,13,14,owl\na.wav,21,22,dog\n")
    run = cli("incidence", "dev.csv", "--regions", "regions.csv", "--format", "json")
    assert run.json["scenes"] == {"home": ["fan"], "wood": ["owl"]}
    run = cli("--ref", "dev.csv", "--est", "dev.csv", "--incidence", "dev.csv",
              "--regions", "regions.csv", "--format", "json")  # fmt: skip
    assert (run.result["conflicts"], run.result["micro"]["hm"]) == ([], 1)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([("a", 0, 5), ("a", 4, 9)], {}, "row 2: .*overlaps"),
        ([("a", 5, 5)], {}, "row 1: .*after its onset"),
        ([("a", 0, 5000)], {"clips": 10}, "ends after its file"),
        ([("other", 0, 5)], {}, "None of the files"),
    ],
)
def test_regions_that_cannot_be_meant_are_refused(rows, options, cause):
    regions = pd.DataFrame(rows, columns=["filename", "onset", "offset"])
    with pytest.raises(sam.InputError, match=cause):
        sam.evaluate([("a", 0, 1, "dog")], [], regions=regions, **options)


HALVES = [{"filename": "a", "onset": onset, "offset": onset + 30} for onset in (0, 30)]


def test_a_point_at_a_regions_onset_is_inside():
    points = [("a", time, time, "owl") for time in (0, 10, 30)]
    assert sam.evaluate(points, points, criterion="event", regions=HALVES).micro["tp"] == 3


def test_the_whole_files_are_checked_against_their_durations():
    ref = [("a", time, time + 1, "owl") for time in (5, 15, 35)]
    in_milliseconds = [("a", 1000 * onset, 1000 * offset, "owl") for _, onset, offset, _ in ref]
    with pytest.raises(sam.InputError, match="well past the end"):
        sam.evaluate(ref, in_milliseconds, regions=HALVES, clips=60)
    assert "lies in a region" in sam.evaluate(ref, in_milliseconds, regions=HALVES).notices[0]
    slow = sam.Scores(np.zeros((1, 60, 1)), ["a"], ["owl"], hop=2)
    assert "frame rate" in sam.evaluate(ref, slow, regions=HALVES, clips=60).notices[0]


def test_a_class_that_is_annotated_only_outside_the_regions_is_known():
    ref = [("a", 10, 12, "owl"), ("a", 70, 72, "wren")]
    result = sam.evaluate(ref, [("a", 20, 21, "wren")], regions=HALVES)
    assert (result.micro["fp"], result.notices) == (1, [])


def test_windows_that_lie_across_the_segments_of_a_region_are_noticed():
    ref, est = [("a", 12.5, 13, "owl")], [("a", 12, 15, "owl")]
    for onset, notices in (9, 0), (10, 1):
        regions = [{"filename": "a", "onset": onset, "offset": 60}]
        assert len(sam.evaluate(ref, est, regions=regions, segment_length=3).notices) == notices
