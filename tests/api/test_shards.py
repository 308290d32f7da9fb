"""Frame scores that are reduced as they come give exactly the result of all scores together."""

import pickle
import tracemalloc
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

import sceneaware_metrics as sam
from sceneaware_metrics.streaming import reducer

CLASSES = ["bird", "car", "cat", "absent"]
INCIDENCE = {"home": ["bird", "cat"], "street": ["bird", "car", "absent"]}
FRAMES, HOP = 50, 0.2


class Data:
    """Clips whose scores lie at different levels, so that false positives come and go."""

    def __init__(self, seed, clips=60, decimals=None, spread=1.0):
        noise = np.random.default_rng(seed)
        self.names = [f"{n}.wav" for n in range(clips)]
        targets = (noise.random((clips, 5, 4)) < [0.2, 0.1, 0.05, 0]).repeat(FRAMES // 5, axis=1)
        logits = 3 * targets + uniform_filter1d(noise.normal(0, 2, targets.shape), 3, axis=1)
        values = 1 / (1 + np.exp(2 - logits + noise.normal(0, spread, (clips, 1, 4))))
        self.values = (values.round(decimals) if decimals else values).astype(np.float32)
        events = sam.Scores(targets, self.names, CLASSES, hop=HOP).detections()
        self.truth = {name: [] for name in self.names}
        for name, *event in events.itertuples(index=False):
            self.truth[name].append(tuple(event))
        scenes = [*INCIDENCE]
        self.facts = {n: {"duration": 10, "scene": scenes[i % 2]} for i, n in enumerate(self.names)}

    def batch(self, rows, classes=CLASSES):
        names = [self.names[row] for row in rows]
        return {n: self.truth[n] for n in names}, sam.Scores(
            self.values[rows], names, classes, hop=HOP
        )

    def sharded(self, **options):
        """Two shards of small batches, which share some clips."""
        parts, count = [], len(self.names)
        for rows in np.arange(count // 2 + 2), np.arange(count // 2, count):
            parts.append(sam.Accumulator(INCIDENCE, clips=self.facts, **options))
            for some in np.array_split(rows, 6):
                parts[-1].update(*self.batch(some))
        first, second = pickle.loads(pickle.dumps(parts))
        return second.merge(first)

    def whole(self, **options):
        everything = self.batch(np.arange(len(self.names)))
        return sam.evaluate(*everything, INCIDENCE, clips=self.facts, **options)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(reducer, "VALUES_PER_PART", 600)


def is_reduced(accumulator):
    return all(batch.output is None for batch in accumulator._batches)


def assert_same(found, expected):
    assert found.to_dict() == expected.to_dict()
    detector = found.evaluation.detector
    lacking = [] if detector and detector.has_values else ["score"]  # it needs the scores
    assert found.errors.equals(expected.errors.drop(columns=lacking, errors="ignore"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("max_efpr", [30, 150, 400, 900])
@pytest.mark.parametrize("settings", [sam.PSDS1, sam.PSDS2], ids=["psds1", "psds2"])
def test_psds_is_exact_wherever_the_limit_lies(settings, max_efpr, seed):
    """From 400 an hour, the rate comes back under the limit as the detections merge."""
    data = Data(seed, decimals=[None, 2][seed % 2], spread=[0.2, 1][seed // 2])
    criterion = replace(settings, max_efpr=max_efpr, alpha_st=0)
    accumulator, whole = data.sharded(criterion=criterion), data.whole(criterion=criterion)
    assert is_reduced(accumulator)
    assert 0 < whole.scene_psds <= whole.psds
    assert_same(accumulator.compute(), whole)


def test_graded_false_positives_add_up_alike_in_any_order():
    data, graded = Data(1), {scene: dict.fromkeys(CLASSES, 0.3) for scene in INCIDENCE}
    options = {"preset": "psds1", "clips": data.facts, "max_efpr": 900}
    accumulator = sam.Accumulator(graded, **options)
    for rows in np.array_split(np.arange(60)[::-1], 4):
        accumulator.update(*data.batch(rows))
    assert_same(accumulator.compute(), sam.evaluate(*data.batch(range(60)), graded, **options))


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": sam.Segment(0.5), "bootstrap": 20, "rank_by": "macro.auroc"},
        {"criterion": "clip", "median_filter": 3},
        {"criterion": "event", "threshold": dict.fromkeys(CLASSES, 0.3)},
        {"criterion": "overlap", "optional": {"3.wav": [(0, 9, "car")]}},
        {"preset": "psds2", "map_labels": {"bird": "cat"}, "max_efpr": 200},
        {"preset": "psds2", "classes": ["bird", "car"], "max_efpr": 200},
        {"preset": "psds1", "gate": {f"{n}.wav": "home" for n in range(60)}},
    ],
    ids=str,
)
def test_other_rules_are_reduced_too(options):
    accumulator = (data := Data(5)).sharded(**options)
    assert is_reduced(accumulator)
    result, whole = accumulator.compute(), data.whole(**options)
    assert_same(result, whole)
    assert result.intervals == whole.intervals


@pytest.mark.parametrize("options", [{"threshold": "best"}, {"preset": "psds1", "bootstrap": 5}])
def test_rules_that_need_all_scores_keep_them(options):
    accumulator = (data := Data(6)).sharded(**options)
    assert not is_reduced(accumulator)
    assert accumulator.compute().to_dict() == data.whole(**options).to_dict()


def test_a_class_is_known_by_its_scores_before_its_first_event():
    data, spelled = Data(7), [name.title() for name in CLASSES]
    accumulator = sam.Accumulator(preset="psds2", clips=data.facts)
    for row in range(60):
        accumulator.update(*data.batch([row], spelled))
    whole = sam.evaluate(*data.batch(range(60), spelled), preset="psds2", clips=data.facts)
    assert_same(accumulator.compute(), whole)


@pytest.mark.parametrize("rule", ["ignore", "silent"])
def test_clips_that_the_reference_lacks_wait_for_the_end(rule):
    data, options = Data(8), {"preset": "psds1", "unknown_clips": rule, "max_efpr": 200}
    accumulator = sam.Accumulator(clips=data.facts, **options).update(*data.batch(range(30)))
    accumulator.update({}, data.batch(range(30, 60))[1])
    truth, scores = data.batch(range(30))[0], data.batch(range(60))[1]
    assert_same(accumulator.compute(), sam.evaluate(truth, scores, clips=data.facts, **options))


def test_a_reduced_clip_that_comes_again_must_agree():
    data = Data(9)
    accumulator = sam.Accumulator().update(*data.batch(range(20)))
    data.values[3] = data.values[3, ::-1]
    accumulator = pickle.loads(pickle.dumps(accumulator.update(*data.batch([3]))))
    with pytest.raises(sam.InputError, match=r"'3\.wav' came more than once"):
        accumulator.compute()


def test_durations_beyond_those_known_in_advance_are_refused():
    data = Data(10)
    known = dict.fromkeys(data.names[:30], 10)
    accumulator = sam.Accumulator(preset="psds1", clips=known).update(*data.batch(range(30)))
    with pytest.raises(sam.InputError, match="durations that the accumulator's clips= lacks"):
        accumulator.update(*data.batch(range(30, 60)), clips=10).compute()


def test_a_duration_that_comes_after_its_clip_was_reduced_must_cut_no_frames():
    """AUROC came out below 0, from false positives in segments that did not exist."""
    data = Data(1)

    def late(seconds):
        accumulator = sam.Accumulator(force=True).update(*data.batch(range(30)))
        return accumulator.update(*data.batch(range(30, 60)), dict.fromkeys(data.names, seconds))

    assert_same(late(11).compute(), sam.evaluate(*data.batch(range(60)), clips=11, force=True))
    with pytest.raises(sam.InputError, match="came without durations"):
        late(7).compute()


def test_optional_events_stay_with_their_own_clip():
    """In a part without a.wav, its name would fit x/a.wav."""
    names, values = ["a.wav", "x/a.wav"], Data(1).values[:2]
    truth = {name: [(0, 1, "car")] for name in names}
    accumulator = sam.Accumulator(optional={"a.wav": [(0, 9, "car")]})
    for name, own in zip(names, values, strict=True):
        accumulator.update({name: truth[name]}, sam.Scores([own], [name], CLASSES, hop=HOP))
        accumulator = pickle.loads(pickle.dumps(accumulator))
    with pytest.raises(sam.InputError, match=r"optional events of 'a\.wav'"):
        accumulator.compute()


def test_optional_events_that_name_no_clip_go_to_none_of_several():
    data, options = Data(1, clips=2), {"optional": [(0, 9, "car")], "force": True}
    accumulator = sam.Accumulator(INCIDENCE, clips=data.facts, **options)
    for row in range(2):
        accumulator = pickle.loads(pickle.dumps(accumulator.update(*data.batch([row]))))
    assert_same(accumulator.compute(), data.whole(**options))


def test_optional_events_without_labels_count_in_parts_without_events():
    data = Data(1, clips=24)
    data.truth = {name: [e for e in own if e[2] == "car"] for name, own in data.truth.items()}
    optional = [{"filename": name, "onset": 0, "offset": 9} for name in data.names[:12]]
    options = {"preset": "psds2", "optional": optional, "clips": data.facts}
    accumulator = sam.Accumulator(**options)
    for row in range(24):
        accumulator = pickle.loads(pickle.dumps(accumulator.update(*data.batch([row]))))
    assert_same(accumulator.compute(), sam.evaluate(*data.batch(range(24)), **options))


@pytest.mark.parametrize("seed", range(4))
def test_the_same_copy_is_kept_whether_or_not_the_copies_meet_in_a_part(seed):
    data, again = Data(1), Data(1)
    again.values *= np.random.default_rng(seed).uniform(0.9995, 1, data.values.shape)
    first, repeat, other = data.batch([0, 1]), again.batch([0, 1]), data.batch([2, 3])
    together = sam.Accumulator().update(*first).update(*repeat).update(*other)
    apart = sam.Accumulator().update(*first).update(*other).update(*repeat)
    curves = (dict(own.compute().evaluation.sweepable.curves())[0] for own in (together, apart))
    assert np.array_equal(*(curve.levels for curve in curves))


def test_logits_are_refused_although_they_are_gone():
    data = Data(11)
    data.values -= 0.5
    with pytest.raises(sam.InputError, match="logits"):
        data.sharded().compute()


def test_a_folder_is_streamed_without_holding_its_scores(tmp_path, monkeypatch):
    data = Data(12, clips=300)
    data.values = data.values.astype(float).repeat(8, axis=1)
    scores = sam.Scores(data.values, data.names, CLASSES, hop=HOP / 8)
    for clip, table in scores.tables():
        table.to_csv(tmp_path / f"{clip}.tsv", sep="\t", index=False)
    options = {"preset": "psds2", "clips": data.facts, "incidence": INCIDENCE}
    whole = sam.evaluate(data.truth, sam.read_scores(tmp_path), **options)
    monkeypatch.setattr(reducer, "VALUES_PER_PART", 20_000)
    tracemalloc.start()
    streamed = sam.evaluate(data.truth, tmp_path, name="estimate", **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same(streamed, whole)
    assert peak < data.values.nbytes


def test_a_streamed_folder_names_the_file_that_lacks_a_class(tmp_path):
    truth, scores = Data(12, clips=10).batch(range(10))
    for clip, table in scores.tables():
        own = table.drop(columns="absent") if clip == "9.wav" else table
        own.to_csv(tmp_path / f"{clip}.tsv", sep="\t", index=False)
    with pytest.raises(sam.InputError, match=r"9\.wav\.tsv.*'absent'"):
        sam.evaluate(truth, tmp_path)


def test_dask_workers_reduce_their_shards():
    distributed = pytest.importorskip("distributed")
    data = Data(13)
    empty = sam.Accumulator(INCIDENCE, preset="psds2", clips=data.facts)
    batches = [data.batch(rows) for rows in np.array_split(np.arange(60), 3)]
    local = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**local) as cluster, distributed.Client(cluster) as client:
        shards = client.gather(
            client.map(lambda batch: copy(empty).reset().update(*batch), batches)
        )
    assert all(map(is_reduced, shards))
    assert_same(empty.merge(*shards).compute(), data.whole(preset="psds2"))
