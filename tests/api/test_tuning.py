"""Tuning and PI-PSDS, against brute force and sed_scores_eval."""

import json
import pickle

import brute_force
import numpy as np
import pandas as pd
import peers
import pytest
from scenarios import LABELS, described, simulated_system, simulated_truth, table

import sceneaware_metrics as sam
from sceneaware_metrics.analysis.tuning import METHODS
from sceneaware_metrics.core.measures import is_threshold_free, lower_is_better
from sceneaware_metrics.readers import PostprocessOrigin
from sceneaware_metrics.results.export import FORMATS
from sceneaware_metrics.scoring.rules import RANKING_VALUES
from sceneaware_metrics.streaming import reducer

FILTERS = [1, 3, 7]
TRUTH = simulated_truth(3, clips=6, seconds=6)
REF = table(TRUTH.events, TRUTH.scenes)
RULES = {"incidence": TRUTH.incidence, "clips": described(TRUTH), "force": True}
SYSTEM = simulated_system(TRUTH, 1, decimals=1, spread=0.5)
SMOOTHED = {
    width: {
        label: {clip: brute_force.smoothed(frames, width) for clip, frames in clips.items()}
        for label, clips in SYSTEM.plain.items()
    }
    for width in FILTERS
}
CURVES = [sam.PSDS(0.5, 0.5, 0.3, alpha, 1, 1500) for alpha in (0, 0.5)]


def assert_best(tuning, values):
    """`values` has each class's best under each filter."""
    for label in LABELS:
        own = {width: float(values[width][label]) for width in FILTERS}
        best = max(own.values())
        assert tuning.by_class.loc[label, "after"] == pytest.approx(best)
        shortest = min(width for width in FILTERS if own[width] > best - 1e-12)
        assert tuning.postprocess.median_filter[label] == shortest
    assert max(tuning.postprocess.median_filter.values()) > 1


@pytest.mark.parametrize("measure", ["f_score", "hm"])
@pytest.mark.parametrize(
    "criterion", [sam.Segment(0.5), sam.Event(0.3), sam.Intersection()], ids=str
)
def test_tuning_finds_each_class_s_best(measure, criterion):
    def best(scores, label):
        levels = brute_force.levels(scores, label)
        rows = (brute_force.class_measures(TRUTH, scores, criterion, label, at) for at in levels)
        return max(row[measure] for row in rows)

    settings = {"criterion": criterion, "rank_by": f"macro.{measure}", **RULES}
    tuning = sam.tune(REF, SYSTEM.scores, try_filters=FILTERS, **settings)
    assert_best(tuning, {w: {c: best(SMOOTHED[w], c) for c in LABELS} for w in FILTERS})
    assert tuning.before == sam.evaluate(REF, SYSTEM.scores, **settings).value < tuning.after


def test_tuning_for_psds_picks_filters_only():
    tuning = sam.tune(REF, SYSTEM.scores, criterion=CURVES[1], try_filters=FILTERS, **RULES)
    values = {w: brute_force.psds_of_scores(TRUTH, SMOOTHED[w], CURVES[1])[1] for w in FILTERS}
    assert_best(tuning, values)
    assert tuning.postprocess.threshold is None


def test_a_tie_goes_to_the_shortest_filter():
    scores = sam.Scores([np.repeat([[0.9], [0.1]], 9, axis=0)], ["a"], ["dog"], hop=1)
    tuning = sam.tune([("a", 0, 9, "dog")], scores, try_filters=[7, 3, 5])
    assert (tuning.after, tuning.postprocess.median_filter) == (1, {"dog": 3})


@pytest.fixture
def saved(tmp_path):
    tuning = sam.tune(REF, SYSTEM.scores, criterion="event", try_filters=FILTERS, **RULES)
    tuning.save(tmp_path / "post.json")
    return tuning, tmp_path / "post.json"


def test_the_saved_file_restores_the_tuned_system(saved):
    (tuning, file), scores, rules = saved, SYSTEM.scores, {"criterion": "event", **RULES}
    systems = {"tuned": sam.System(scores, postprocess=file), "plain": scores}
    tuned, plain = sam.compare(REF, systems, **rules).results
    accumulator = sam.Accumulator(postprocess=file, **rules)
    accumulator.update(REF, scores)
    for result in (sam.evaluate(REF, scores, postprocess=file, **rules), tuned):
        assert result.detections.equals(tuning.result.detections)
        assert result.signature.endswith("tuned_on:ref")
    assert tuned.value == accumulator.compute().value == tuning.after
    assert plain.value == tuning.before != tuning.after


def test_the_command_tunes_and_gives_the_file_to_one_system_or_run(cli, tmp_path):
    REF.to_csv("ref.csv", index=False)
    for folder in ("plain", "seed0", "seed1"):
        (tmp_path / folder).mkdir()
        for clip, frames in SYSTEM.scores.tables():
            frames.to_csv(f"{folder}/{clip}.tsv", sep="\t", index=False)
    rules = ["--ref", "ref.csv", "--criterion", "event", "--force"]
    run = cli("tune", *rules, "--scores", "plain", "--try-filters", "1,3,7", "-o", "post.json")
    tuning = sam.tune(REF, SYSTEM.scores, criterion="event", try_filters=FILTERS, force=True)
    assert f"{100 * tuning.before:.2f} before, {100 * tuning.after:.2f} after" in run.out

    def values(owner):
        systems = ["--scores", "plain", "--system", "mine=seed*"]
        found = cli(*rules, *systems, "--postprocess", f"{owner}=post.json", "--format", "json")
        return [result["value"] for result in found.json["results"]]

    assert values("mine") == [tuning.before, tuning.after, tuning.after]
    assert values("mine/seed1") == [tuning.before, tuning.before, tuning.after]


def test_a_file_for_other_classes_or_another_hop_is_refused(saved):
    frames = [np.full((24, 3), 0.4)]
    with pytest.raises(sam.InputError, match="no median filter for 'D'"):
        other = sam.Scores(frames, ["a"], ["A", "B", "D"], hop=0.25)
        sam.evaluate([("a", 0, 1, "D")], other, postprocess=saved[1])
    with pytest.raises(sam.InputError, match=r"tuned on frames of 0\.25 s, but .* of 0\.1 s"):
        other = sam.Scores(frames, ["a"], LABELS, hop=0.1)
        sam.evaluate([("a", 0, 1, "A")], other, postprocess=saved[1])


@pytest.mark.parametrize("criterion", CURVES, ids=str)
def test_pi_psds_is_the_psds_of_all_filters_operating_points(criterion):
    def detections(label):
        return [
            brute_force.detect(scores, {label: level})
            for scores in SMOOTHED.values()
            for level in brute_force.levels(scores, label)
        ]

    overall, by_class = brute_force.psds(TRUTH, detections, criterion)
    result = sam.psds(REF, SYSTEM.scores, criterion, try_filters=FILTERS, **RULES)
    assert result.psds < result.pi_psds == pytest.approx(float(overall))
    assert result.by_class["pi_psds"].to_dict() == pytest.approx(
        {label: float(value) for label, value in by_class.items()}
    )


@pytest.mark.parametrize("criterion", CURVES, ids=str)
def test_pi_psds_equals_sed_scores_eval(criterion):
    peer = pytest.importorskip("sed_scores_eval").intersection_based
    from scipy.ndimage import median_filter

    def smoothing(width):
        def smoothed(scores, **_):
            if isinstance(scores, dict):
                return {clip: smoothed(own) for clip, own in scores.items()}
            return scores.assign(**{c: median_filter(scores[c].to_numpy(), width) for c in LABELS})

        return smoothed

    expected = peer.postprocessing_independent_psds(
        peers.score_tables(SYSTEM.scores),
        peers.event_lists(REF),
        dict.fromkeys(TRUTH.scenes, 6),
        postprocessing_functions=[*map(smoothing, FILTERS)],
        **peers.psds_keywords(criterion),
    )[0]
    result = sam.psds(REF, SYSTEM.scores, criterion, try_filters=FILTERS, **RULES)
    assert 0 < result.pi_psds == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("threshold", "words"),
    [(None, "No threshold gives a hit for 'cat'"), ("precision:0.9", "nothing is detected: 'cat'")],
)
def test_a_class_that_tuning_silences_is_named(threshold, words):
    scores = sam.Scores([[[0.9, 0.8], [0.1, 0.8]]], ["a"], ["dog", "cat"], hop=1)
    tuning = sam.tune([("a", 0, 1, "dog")], scores, threshold=threshold)
    assert [notice for notice in tuning.result.notices if words in notice]
    assert not [notice for notice in tuning.result.notices if "optimistic" in notice]


@pytest.mark.parametrize("then", [None, {"a": "home"}])
@pytest.mark.parametrize("now", [None, {"a": "home"}])
def test_a_gate_that_comes_or_goes_after_tuning_is_noticed(then, now, tmp_path):
    scores = sam.Scores([[[0.9], [0.1]]], ["a"], ["dog"], hop=1)
    given = [("a", "home", 0, 1, "dog")], scores, {"home": {"dog": 0.5}}
    sam.tune(*given, gate=then).save(tmp_path / "post.json")
    notices = sam.evaluate(*given, gate=now, postprocess=tmp_path / "post.json").notices
    assert any("a gate" in notice for notice in notices) == (then != now)


def test_a_notice_names_only_what_differs_from_the_tuning():
    tuning = sam.tune(REF, SYSTEM.scores, criterion="event", try_filters=FILTERS, **RULES)
    use = {"postprocess": tuning, **RULES}
    for own, words in [
        ({"criterion": "segment"}, "another criterion"),
        ({"criterion": "event", "median_filter": 5}, "another median filter"),
        ({"criterion": "event", "median_filter": dict.fromkeys(LABELS, "9s")}, "another median"),
    ]:
        (notice,) = (
            n for n in sam.evaluate(REF, SYSTEM.scores, **use, **own).notices if "another" in n
        )
        assert words in notice


def simulate(seed, clips=10, learnt=2):
    """Make a reference and probabilities. Only the first `learnt` classes follow the reference."""
    random, names = np.random.default_rng(seed), [f"clip{number:02}" for number in range(clips)]
    active = (random.random((clips, 6, 3)) < 0.3).repeat(6, axis=1)
    active[:, :6, 0] = True
    ref = sam.Scores(active, names, LABELS, hop=0.125).detections()
    logits = 3 * active * (np.arange(3) < learnt) + random.normal(-1.5, 1.2, active.shape)
    return ref, sam.Scores(1 / (1 + np.exp(-logits)), names, LABELS, hop=0.125)


def with_confidences(scores):
    events = scores.detections(0.5, 3)
    return events.assign(confidence=np.random.default_rng(0).random(len(events)).round(1))


@pytest.mark.parametrize(
    ("measure", "criterion"),
    [("f_score", sam.Event(0.3)), ("hm", sam.Segment(1)), ("iou", sam.Intersection(0.5, 0.5))],
    ids=str,
)
def test_a_micro_average_is_the_best_of_all_combinations(measure, criterion):
    def list_counts(label, widths):
        rows = (
            brute_force.class_measures(TRUTH, SMOOTHED[width], criterion, label, level)
            for width in widths
            for level in brute_force.levels(SMOOTHED[width], label)
        )
        return np.array([[float(row[name]) for name in ("tp", "fp", "fp2", "fn")] for row in rows])

    def find_best(widths):
        first, second, third = (list_counts(label, widths) for label in LABELS)
        tp, fp, fp2, fn = (first[:, None, None] + second[:, None] + third).T
        errors = {"f_score": fp + fn, "hm": fp + fp2 + fn, "iou": 2 * (fp + fn)}[measure]
        return pytest.approx((2 * tp / (2 * tp + errors)).max())

    settings = {"criterion": criterion, "rank_by": f"micro.{measure}", **RULES}
    assert sam.tune(REF, SYSTEM.scores, try_filters=[1, 7], **settings).after == find_best([1, 7])
    assert sam.evaluate(REF, SYSTEM.scores, threshold="best", **settings).value == find_best([1])


def test_a_class_that_was_not_learnt_does_not_flood_a_micro_average():
    ref = [("a", 0, 10, "dog"), ("a", 0, 1, "cat")]
    scores = sam.Scores([[[0.9, 0.3]] * 10], ["a"], ["dog", "cat"], hop=1)
    assert sam.tune(ref, scores).after == pytest.approx(20 / 21)
    by_class = sam.evaluate(ref, scores, threshold="best")
    assert by_class.rules.rank_by == "macro.f_score"
    assert by_class.micro["f_score"] == pytest.approx(22 / 31)
    together = sam.evaluate(ref, scores, threshold="best", rank_by="micro.f_score")
    assert (together.value, together.thresholds["cat"]) == (pytest.approx(20 / 21), 0.5)
    assert sam.evaluate(ref, scores, "per-clip", threshold="best-hm").rules.rank_by == "macro.hm"


def test_substitutions_can_make_the_untuned_system_the_best():
    # Each class has more false positives than hits, but each of those also explains a miss.
    ref = [("a", 0, 3, "dog"), ("a", 3, 6, "cat")]
    frames = [[0.9, 0.1]] + [[0.1, 0.9]] * 3 + [[0.9, 0.1]] * 2
    given = ref, sam.Scores([frames], ["a"], ["dog", "cat"], hop=1)
    best = sam.evaluate(*given, threshold="best", rank_by="micro.error_rate")
    tuning = sam.tune(*given, rank_by="micro.error_rate", try_filters=[1])
    assert best.value == tuning.before == tuning.after == pytest.approx(4 / 6)
    assert tuning.method == "none"


TUNABLE = ("f_score", "hm", "iou", "error_rate", "auroc", "average_precision", "psds")


@pytest.mark.parametrize("rank_by", RANKING_VALUES)
def test_tuning_never_makes_the_ranking_value_worse(rank_by, monkeypatch):
    seed = RANKING_VALUES.index(rank_by)
    ref, scores = simulate(seed, clips=3, learnt=seed % 3)
    clips = pd.DataFrame({"filename": scores.clips, "scene_label": [*"xyx"], "duration": 4.5})
    criterion = [sam.Segment(0.5), sam.Event(0.3), sam.Intersection()][seed // 2 % 3]
    if rank_by.endswith(("psds", "auroc", "accuracy", "specificity")):
        criterion = CURVES[1] if rank_by.endswith("psds") else sam.Segment(0.5)
    options = {"criterion": criterion, "rank_by": rank_by, "clips": clips, "incidence": "per-clip"}
    if not rank_by.endswith(TUNABLE) or rank_by == "pi_psds":
        with pytest.raises(sam.SettingError, match="is not offered"):
            sam.tune(ref, scores, try_filters=[1], **options)
        return
    # Fewer settings are quicker, and make it more likely that all of them are bad.
    monkeypatch.setattr("sceneaware_metrics.analysis.tuning.BOX_SECONDS", [(0, 0.32), (1.3, 2.4)])
    monkeypatch.setattr("sceneaware_metrics.analysis.tuning.FILTER_SECONDS", [])
    rule = {"threshold": ["best", "best-hm"][seed % 2]}
    cases = [(scores, {"method": "auto"}), (scores, {"method": "boxes"})]
    cases += [(scores, {"method": "median", "try_filters": [31]})]
    cases += [(scores, rule | search) for _, search in cases]
    if not is_threshold_free(rank_by):
        cases += [(with_confidences(scores), search) for search in ({}, rule)]
        cases += [(scores, {"threshold": 0.4, "try_filters": [9]})]
    sign = -1 if lower_is_better(rank_by) else 1
    for system, search in cases:
        tuning = sam.tune(ref, system, **options, **search)
        untuned = sam.evaluate(ref, system, **options, threshold=search.get("threshold"))
        tuned = sam.evaluate(ref, system, **options, postprocess=tuning)
        assert (tuning.before, tuning.after) == (untuned.value, tuned.value)
        assert sign * tuned.value >= sign * untuned.value


@pytest.mark.parametrize(
    "search", [{"try_filters": [31]}, *({"method": m} for m in METHODS)], ids=str
)
@pytest.mark.parametrize(
    "options", [{"preset": "dcase2023-task4b"}, {"threshold": "best"}], ids=str
)
def test_tuning_starts_from_the_thresholds_that_a_rule_selects(options, search):
    # Only a threshold from 0.19 to 0.2 finds the events, and the long filter removes them.
    clips, frames = [*"abcd"], [[0.05]] * 10 + [[0.2]] * 10 + [[0.05]] * 2 + [[0.19]] * 18
    given = [(c, 1, 2, "dog") for c in clips], sam.Scores([frames] * 4, clips, ["dog"], hop=0.1)
    tuning = sam.tune(*given, **options, **search)
    assert (tuning.before, tuning.after, tuning.cross_validated) == (1, 1, 1)
    assert sam.evaluate(*given, postprocess=tuning).value == 1


def test_thresholds_that_a_rule_selects_are_cross_validated_before_tuning_too():
    tuning = sam.tune(*simulate(0), threshold="best", segment_length=0.25, try_filters=[1])
    assert tuning.cross_validated < tuning.before == tuning.after
    assert [*tuning.methods] == ["median"]
    assert not [notice for notice in tuning.notices if "may not help" in notice]


def tune_without_each_group(ref, scores, groups, **options):
    """Yield each group's scores, with the tuning on the other group."""
    for group in sorted(set(groups)):
        inside, outside = (np.flatnonzero((groups == group) == side) for side in (True, False))
        training = scores.select(outside)
        rows = ref.filename.isin(training.clips)
        yield scores.select(inside), sam.tune(ref[rows], training, clips=4.5, **options)


@pytest.mark.parametrize("method", ["median", "boxes"])
@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "event", "rank_by": "macro.f_score"},
        {"rank_by": "micro.hm", "incidence": "per-clip", "segment_length": 0.25},
        {"rank_by": "micro.error_rate", "segment_length": 0.25, "threshold": 0.4},
    ],
    ids=str,
)
def test_cross_validation_scores_each_group_with_the_tuning_on_the_others(method, options):
    (ref, scores), groups = simulate(0), np.array([*"abbaabbaab"])
    folds = tune_without_each_group(ref, scores, groups, method=method, **options)
    held_out = pd.concat([tuning.postprocess.detections(part) for part, tuning in folds])
    clips = pd.DataFrame({"filename": scores.clips, "group": groups, "duration": 4.5})
    tuning = sam.tune(ref, scores, clips=clips, method=method, **options)
    expected = sam.evaluate(ref, held_out, clips=clips, **options | {"threshold": None}).value
    assert tuning.cross_validated == pytest.approx(expected) != tuning.after


@pytest.mark.parametrize(
    "options",
    [{"criterion": CURVES[1]}, {"rank_by": "macro.auroc", "segment_length": 0.25}],
    ids=["psds", "auroc"],
)
def test_cross_validation_joins_the_folds_into_one_curve(options):
    from scipy.ndimage import median_filter

    (ref, scores), groups = simulate(0, learnt=3), np.array([*"abbaabbaab"])
    options = {"method": "median", **options}
    smoothed = {}
    for part, tuning in tune_without_each_group(ref, scores, groups, **options):
        lengths = tuning.postprocess.median_filter.values()
        for clip, block in zip(part.clips, part.values, strict=True):
            smoothed[clip] = np.column_stack([*map(median_filter, block.T, lengths)])
    clips = pd.DataFrame({"filename": scores.clips, "group": groups, "duration": 4.5})
    tuning = sam.tune(ref, scores, clips=clips, **options)
    held_out = sam.Scores([*smoothed.values()], [*smoothed], LABELS, hop=0.125)
    del options["method"]
    expected = sam.evaluate(ref, held_out, clips=clips, **options).value
    assert tuning.cross_validated == pytest.approx(expected) != tuning.after


@pytest.mark.parametrize("criterion", [sam.Event(), CURVES[1], sam.Segment(0.5, "mean")], ids=str)
def test_regions_of_one_recording_are_tuned_like_clips(criterion):
    ref, scores = simulate(3, clips=4, learnt=3)
    start = pd.Series(4.5 * np.arange(4), scores.clips)
    regions = pd.DataFrame({"filename": "long", "onset": start, "offset": start + 4.5})
    regions = regions.reset_index(drop=True).assign(group=scores.clips)
    shift = ref.filename.map(start)
    long_ref = ref.assign(filename="long", onset=ref.onset + shift, offset=ref.offset + shift)
    long_scores = sam.Scores([np.concatenate(scores.values)], ["long"], LABELS, hop=0.125)
    # A median filter would reach across the borders of the regions.
    cut = sam.tune(long_ref, long_scores, None, criterion, regions=regions, try_filters=[1])
    apart = sam.tune(ref, scores, None, criterion, clips=4.5, try_filters=[1])
    assert (cut.after, cut.cross_validated) == pytest.approx((apart.after, apart.cross_validated))
    boxes = {"criterion": criterion, "postprocess": sam.Postprocess(boxes=sam.Boxes(0.5, 0.3))}
    value = sam.evaluate(long_ref, long_scores, regions=regions, **boxes).value
    assert 0 < value == pytest.approx(sam.evaluate(ref, scores, clips=4.5, **boxes).value)


PRESETS = ["psds2", "dcase2018-task4", "mpauc"]


@pytest.fixture(scope="module")
def boxed():
    """A reference, scores, their clips, and the tuning of their boxes for three presets."""
    ref, scores = simulate(1, clips=12, learnt=3)
    clips = pd.DataFrame({"filename": scores.clips, "duration": 4.5})
    options = {"clips": clips, "preset": PRESETS, "max_efpr": 1000}
    return ref, scores, options, sam.tune(ref, scores, method="boxes", **options)


def test_auto_takes_the_method_with_the_best_cross_validated_value():
    # A loud and a quiet event with slow edges. No single threshold finds the borders of both.
    shape = np.array([0] * 8 + [0.1, 0.2, 0.3, 0.4] + [1] * 8 + [0.4, 0.3, 0.2, 0.1] + [0] * 8)
    clips = [*"abcd"]
    scores = sam.Scores(np.outer([1, 1, 0.1, 0.1], shape)[..., None], clips, ["dog"], hop=0.125)
    ref = [(clip, 1.5, 2.5, "dog") for clip in clips]
    tuning = sam.tune(ref, scores, criterion="event")
    assert (tuning.method, tuning.cross_validated, tuning.after) == ("boxes", 1, 1)
    assert tuning.methods["median"] < 0.7
    assert "with median, 100.00 with boxes." in " ".join(repr(tuning).split())


def test_logits_get_median_filters_and_no_boxes():
    assert SYSTEM.scores.tracks().extremes[0] < 0
    assert [*sam.tune(REF, SYSTEM.scores, **RULES).methods] == ["median"]
    with pytest.raises(sam.InputError, match="need scores from 0 to 1"):
        sam.tune(REF, SYSTEM.scores, method="boxes", **RULES)


def test_each_preset_gets_the_tuning_that_it_would_get_alone(boxed, tmp_path):
    ref, scores, options, tuning = boxed
    tuning.save(tmp_path / "post.json")
    assert sam.Postprocess.load(tmp_path / "post.json") == tuning.postprocess
    alone = sam.tune(ref, scores, method="boxes", clips=4.5, preset=PRESETS[1])
    assert alone.by_class.equals(tuning.by_preset[PRESETS[1]].by_class)
    assert repr(pickle.loads(pickle.dumps(tuning))) == repr(tuning)
    with pytest.raises(sam.SettingError, match="only for the presets 'psds2', 'dcase2018-task4'"):
        sam.evaluate(ref, scores, clips=options["clips"], preset="psds1", postprocess=tuning)


def test_boxes_give_the_same_values_however_they_are_applied(boxed, tmp_path, monkeypatch):
    ref, scores, options, tuning = boxed
    tuning.save(file := tmp_path / "post.json")
    (tmp_path / "scores").mkdir()
    for clip, frames in scores.tables():
        frames.to_csv(tmp_path / "scores" / f"{clip}.csv", index=False)
    monkeypatch.setattr(reducer, "VALUES_PER_PART", 60)
    accumulator = sam.Accumulator(postprocess=file, **options)
    for batch in (scores.select(range(start, start + 4)) for start in (0, 4, 8)):
        accumulator.update(ref[ref.filename.isin(batch.clips)], batch)
    in_parts = sam.evaluate_all(ref, tmp_path / "scores", postprocess=file, **options)
    assert type(in_parts["psds2"].evaluation.detector).__name__ == "ReducedDetector"
    as_system = sam.evaluate_all(ref, sam.System(scores, postprocess=file), **options)
    for results in (accumulator.compute_all(), in_parts, as_system):
        for preset, result in results.items():
            expected = tuning.by_preset[preset]
            assert result.value == pytest.approx(expected.after)
            assert expected.after > expected.before
            assert " boxes:" in result.signature
            assert result.postprocess.boxes == expected.postprocess.boxes
            assert result.detections.equals(expected.postprocess.detections(scores))
    board = sam.compare(ref, {"mine": scores}, postprocess=file, **options)
    assert "bounding boxes" in " ".join(repr(board).split())


def test_a_system_with_its_own_filter_does_not_get_the_boxes_of_others():
    boxes = sam.Postprocess(0.3, 3, boxes=sam.Boxes(1))
    assert sam.Postprocess(0.4).with_defaults(boxes) == sam.Postprocess(0.4, 3, boxes=sam.Boxes(1))
    assert sam.Postprocess(median_filter=5).with_defaults(boxes) == sam.Postprocess(0.3, 5)
    with pytest.raises(sam.SettingError, match="has no effect"):
        sam.evaluate([(0, 1, "A")], [(0, 1, "A")], postprocess=sam.Postprocess(boxes=sam.Boxes(1)))


@pytest.mark.parametrize("boxes", [sam.Boxes(1, 0.2), {"window": sam.Boxes(1, ratio=2)}])
def test_boxes_are_saved_for_all_classes_or_for_each(boxes, tmp_path):
    sam.Postprocess(boxes=boxes).save(tmp_path / "post.json")
    assert sam.Postprocess.load(tmp_path / "post.json") == sam.Postprocess(boxes=boxes)


def test_a_file_of_version_2_opens_whole(tmp_path):
    origin = {"signature": "segment", "criterion": "segment", "picked_on": "abc", "hop": 0.5}
    origin |= {"smoothing": "3", "gated": True}
    content = {"format_version": 2, **origin, "thresholds": {"A": 0.4}, "median_filters": {"A": 3}}
    (tmp_path / "post.json").write_text(json.dumps(content))
    loaded = sam.Postprocess.load(tmp_path / "post.json")
    assert (loaded.threshold, loaded.median_filter, loaded.boxes) == ({"A": 0.4}, {"A": 3}, None)
    assert loaded.origin == PostprocessOrigin(**origin, fallback=0.5)


@pytest.mark.parametrize("content", [{"presets": [1]}, {"presets": {"a": 1}}, {"boxes": {"A": 1}}])
def test_a_damaged_file_is_refused(content, tmp_path):
    (tmp_path / "post.json").write_text(
        json.dumps({"format_version": 3, "thresholds": 0.5} | content)
    )
    with pytest.raises(sam.InputError, match="does not have the form that `tune` writes"):
        sam.Postprocess.load(tmp_path / "post.json")


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("is_annotated", [False, True])
def test_a_class_without_a_tuned_threshold_cannot_lower_the_precision(scale, is_annotated):
    def rate(*labels):
        rows = [("a", 0, 1, label, 0.9 * scale) for label in labels]
        return pd.DataFrame(rows, columns=["filename", "onset", "offset", "label", "confidence"])

    ref = [("a", 0, 1, "dog")]
    tuning = sam.tune(ref, rate("dog"), threshold="precision:0.9")
    picked = sam.evaluate(ref, rate("dog"), threshold="precision:0.9").postprocess
    for postprocess in (tuning, picked):
        new_ref = ref + [("a", 5, 6, "owl")] * is_annotated
        result = sam.evaluate(new_ref, rate("dog", "owl"), postprocess=postprocess)
        assert (result.micro["tp"], result.micro["fp"]) == (1, 0)
        assert any("There is no threshold for 'owl'" in notice for notice in result.notices)


def test_each_threshold_comes_with_its_evidence():
    ref = [("a", 0, 5, "dog"), ("a", 0, 3, "cat")]
    frames = [[0.9, 0.9]] * 2 + [[0.9, 0.1]] * 3 + [[0.1, 0.9]] + [[0.1, 0.1]] * 4
    tuning = sam.tune(ref, sam.Scores([frames], ["a"], ["dog", "cat"], hop=1), try_filters=[1])
    evidence = tuning.by_class[["tp", "precision", "recall"]]
    assert evidence.to_numpy().tolist() == [[2, 2 / 3, 2 / 3], [5, 1, 1]]
    assert tuning.notices[-1].endswith("3 hits or fewer, and may not hold on new data: 'cat'.")
    assert np.isnan(tuning.cross_validated)


@pytest.mark.parametrize("given", [[7, 1, 3], np.array([7, 1, 3]), "7,1,3", "1.75s, 1, 0.8 s"])
def test_median_filters_may_be_a_list_in_the_order_of_the_scores(given):
    scores, by_name = SYSTEM.scores.select(range(6), [2, 0, 1]), {"A": 1, "B": 3, "C": 7}
    result = sam.evaluate(REF, scores, median_filter=given, **RULES)
    assert result.postprocess.median_filter == by_name
    assert result.value == sam.evaluate(REF, SYSTEM.scores, median_filter=by_name, **RULES).value


def test_median_filters_that_do_not_fit_the_classes_are_refused():
    with pytest.raises(sam.InputError, match="2 median filters for the 3 classes"):
        sam.evaluate(REF, SYSTEM.scores, median_filter=[3, 5], **RULES)
    with pytest.raises(sam.SettingError, match="merges need the same median filter"):
        sam.evaluate(REF, SYSTEM.scores, median_filter=[3, 5, 7], map_labels={"B": "A"}, **RULES)
    with pytest.raises(sam.SettingError, match=r"also takes seconds, such as '0\.45s'"):
        sam.evaluate(REF, SYSTEM.scores, median_filter=0.45, **RULES)
    with pytest.raises(sam.SettingError, match="needs an odd number of frames"):
        sam.Postprocess(median_filter={"A": {}})


def test_the_command_tunes_several_presets_into_one_table(cli, tmp_path):
    ref, scores = simulate(2, clips=4)
    ref.to_csv("ref.csv", index=False)
    (tmp_path / "scores").mkdir()
    for clip, frames in scores.tables():
        frames.to_csv(f"scores/{clip}.csv", index=False)
    given = ["--ref", "ref.csv", "--scores", "scores", "--preset", "dcase2018-task4"]
    given += ["--preset", "dcase2017-task3"]
    tuned = cli("tune", *given, "--method", "boxes", "--jobs", "1", "-o", "post.json").out
    results = cli(*given, "--postprocess", "post.json", "--format", "json").json["results"]
    assert f"{100 * results[0]['value']:.2f} after" in tuned
    assert f"{results[1]['value']:.4f} after" in tuned
    assert "median_filter:3" in cli(*given, "--median-filter", "0.4s", "--format", "json").out


def test_a_result_with_merged_gaps_does_not_bear_the_challenge_s_name():
    events = [("a", 0, 1, "dog"), ("a", 1.2, 2, "dog")]
    assert "(dcase2018-task4)" in repr(sam.evaluate(events, events, preset="dcase2018-task4"))
    merged = sam.evaluate(events, events, preset="dcase2018-task4", merge_gap=0.5)
    assert "(dcase2018-task4, modified)" in repr(merged)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("systems", "presets"), [("a", 1), ("ab", 1), ("ab", 2)])
def test_every_format_says_that_the_reference_was_merged(format, systems, presets):
    events = [("a", 0, 1, "dog"), ("a", 1.2, 2, "dog")]
    preset = ["dcase2018-task4", "dcase2017-task3"][:presets]
    for gap in (None, 0.5):
        board = sam.compare(events, dict.fromkeys(systems, events), preset=preset, merge_gap=gap)
        text = " ".join(board.render(format).split())
        assert ("modified" in text.replace('"modified": null', "")) == bool(gap)
        assert ("events were merged across gaps of up to 0.5 s" in text) == bool(gap)
    assert {result["preset"] for result in json.loads(board.render("json"))["results"]} == {*preset}


def test_differences_say_that_options_changed_the_preset():
    systems = dict.fromkeys("ab", REF)
    board = sam.compare(REF, systems, preset="dcase2018-task4", collar=1, force=True)
    assert {*board.differences("a")["modified"]} == {"options override the preset's settings"}


def count_notices(result, words):
    return sum(words in notice for notice in result.notices)


DOG = [("a", 0, 1, "dog")]
DOG_AND_CAT = sam.Scores([[[0.9, 0.1], [0.1, 0.8]]], ["a"], ["dog", "cat"], hop=1)


def test_a_class_that_tuning_switches_off_is_named_when_tuning_and_when_scoring(tmp_path):
    tuning = sam.tune(DOG, DOG_AND_CAT, try_filters=[1])
    assert count_notices(tuning, "These classes will not be detected") == 1
    tuning.save(file := tmp_path / "post.json")
    assert json.loads(file.read_text())["undetected"] == ["cat"]
    ref = [*DOG, ("a", 1, 2, "cat")]
    result = sam.evaluate(ref, DOG_AND_CAT, postprocess=file)
    assert result.by_class["tp"].to_dict() == {"cat": 0, "dog": 1}
    assert count_notices(result, "'cat', but tuning switched these classes off. They will not") == 1
    for events, threshold in (DOG, None), (ref, 0.5), (ref, "best"):
        result = sam.evaluate(events, DOG_AND_CAT, postprocess=file, threshold=threshold)
        assert not count_notices(result, "switched")


def test_a_gain_from_averaging_over_fewer_classes_is_pointed_out():
    tuning = sam.tune(DOG, DOG_AND_CAT, rank_by="macro.f_score", try_filters=[1])
    assert (tuning.before, tuning.after) == (0.5, 1)
    (notice,) = (notice for notice in tuning.notices if "tuning includes 'cat'" in notice)
    assert notice.endswith("Over the same classes, they are 100.00 and 100.00.")
    assert not count_notices(sam.tune(DOG, DOG_AND_CAT, try_filters=[1]), "same classes")


def test_scoring_by_another_ranking_value_than_in_tuning_is_noticed(tmp_path):
    sam.tune(DOG, DOG_AND_CAT, threshold="best").save(file := tmp_path / "post.json")
    result = sam.evaluate(DOG, DOG_AND_CAT, postprocess=file)
    assert count_notices(result, "tuned for macro.f_score, but the ranking value here is micro.f_")
    result = sam.evaluate(DOG, DOG_AND_CAT, postprocess=file, rank_by="macro.f_score")
    assert not count_notices(result, "tuned for")


def test_a_median_filter_that_replaces_tuned_boxes_is_noticed(boxed, tmp_path):
    ref, scores, _, tuning = boxed
    tuning.save(file := tmp_path / "post.json")
    for length in (None, 5):
        result = sam.evaluate(
            ref, scores, preset=PRESETS[1], postprocess=file, median_filter=length
        )
        assert count_notices(result, "the boxes are not applied") == bool(length)
        assert not count_notices(result, "another median filter")


def test_a_reference_that_overlaps_with_the_tuning_set_is_noticed(tmp_path):
    ref, scores = simulate(0)

    def select(rows):
        part = scores.select(rows)
        return ref[ref.filename.isin(part.clips)], part

    sam.tune(*select(range(6)), try_filters=[1]).save(file := tmp_path / "post.json")
    for rows, notices in (range(1, 6), 1), (range(3, 10), 1), (range(6, 10), 0), (range(6), 0):
        result = sam.evaluate(*select(rows), postprocess=file)
        assert count_notices(result, "shares events with this reference") == notices


def test_a_filter_of_an_even_number_of_frames_in_seconds_gets_one_more():
    scores = sam.Scores([np.full((20, 1), 0.9)], ["a"], ["dog"], hop=0.1)
    for frames in range(2, 16, 2):
        result = sam.evaluate(DOG, scores, median_filter=f"{frames / 10}s")
        assert result.postprocess.median_filter == {"dog": frames + 1}


def test_a_given_threshold_of_zero_is_shown():
    tuning = sam.tune(REF, SYSTEM.scores, threshold=0, try_filters=[1], **RULES)
    assert tuning.by_class["threshold"].tolist() == [0, 0, 0]


def test_a_label_map_without_effect_is_refused():
    with pytest.raises(sam.SettingError, match="map_labels= has no effect"):
        sam.tune(REF, SYSTEM.scores, map_labels={"cow": "A"}, try_filters=[1], **RULES)
