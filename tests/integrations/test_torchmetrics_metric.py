import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import sceneaware_metrics as sam

torch = pytest.importorskip("torch")
torchmetrics = pytest.importorskip("torchmetrics")

from sceneaware_metrics.integrations.torchmetrics import SoundEventMetric  # noqa: E402

CAT = {"a": [(0, 1, "cat")]}
MISSED = {"b": [(0, 1, "cat")]}, []


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    """What each of two gloo processes computed."""
    folder = tmp_path_factory.mktemp("gloo")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback, "OMP_NUM_THREADS": "1"}
    script = Path(__file__).with_name("gloo_rank.py")
    processes = [
        subprocess.Popen([sys.executable, script, rank, folder], env=environment) for rank in "01"
    ]
    try:
        assert [process.wait(120) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in "01"]


@pytest.mark.parametrize("case", ["repeated", "last bits", "idle rank"])
def test_two_processes_give_the_result_of_one(ranks, case):
    alone = ranks[0]["alone"]
    assert alone["clips"] == 7
    assert 0 < alone["psds1/psds"] < 1
    assert ranks[0][case] == ranks[1][case] == alone


def test_notices_become_warnings():
    metric = SoundEventMetric()
    metric.update(CAT, {"a": [(0, 1, "cat"), (0, 1, "dog")]})
    with pytest.warns(sam.InputWarning, match="The reference has no 'dog'"):
        metric.compute()


def test_every_process_refuses_a_repeat_with_other_scores(ranks):
    for rank in ranks:
        assert "'clip_0' came more than once, with different scores" in rank["different"]


def test_values_are_flat_and_named_as_in_a_result():
    metric = SoundEventMetric(criterion=sam.Event(), compute_with_cache=False)
    metric.update(CAT, CAT)
    metric.update(*MISSED)
    whole = sam.evaluate(CAT | MISSED[0], CAT, criterion=sam.Event())
    values = metric.compute()
    assert {"micro.f_score", "macro.error_rate"} <= values.keys()
    assert values == {name: whole[name] for name in values}  # so none is NaN


@pytest.mark.filterwarnings("ignore:The estimate has no detections")
def test_calling_it_gives_the_batchs_value_and_accumulates():
    metric = SoundEventMetric()
    assert [metric(*batch)["micro.f_score"] for batch in [(CAT, CAT), MISSED]] == [1, 0]
    assert metric.compute()["micro.f_score"] == 2 / 3


def test_it_survives_pickling_and_casting_and_stays_out_of_checkpoints():
    metric = SoundEventMetric()
    metric.update(CAT, CAT)
    restored = pickle.loads(pickle.dumps(metric)).to(torch.bfloat16)
    restored.update(*MISSED)
    assert restored.compute()["micro.recall"] == 0.5
    assert metric.compute()["micro.recall"] == 1
    assert not metric.state_dict()


def test_members_of_a_collection_keep_their_own_settings():
    members = {"segment": SoundEventMetric(), "event": SoundEventMetric(criterion="event")}
    collection = torchmetrics.MetricCollection(members)
    for _ in range(2):
        collection.reset()
        collection.update(CAT, {"a": [(0.5, 1, "cat")]})
        collection.update(*MISSED)
        values = collection.compute()
        assert (values["segment_micro.recall"], values["event_micro.recall"]) == (0.5, 0)


def test_members_of_a_collection_reduce_scores_under_their_own_settings(monkeypatch):
    members = {f"{tenths}": SoundEventMetric(threshold=tenths / 10) for tenths in (3, 7)}
    collection = torchmetrics.MetricCollection(members)
    for clip, level in zip("abcd", [0.5, 0.5, 0.5, 0.9], strict=True):
        collection.update({clip: CAT["a"]}, sam.Scores([[[level]]], [clip], ["cat"], hop=1.0))
        # Only now, since the collection compares its members' states after the first batch.
        monkeypatch.setattr("sceneaware_metrics.integrations.torchmetrics.BYTES_PER_PART", 1)
    values = collection.compute()
    assert (values["3_micro.recall"], values["7_micro.recall"]) == (1, 0.25)


@pytest.mark.filterwarnings("error:The estimate has no detections")
def test_a_call_that_fails_loses_no_batch():
    metric = SoundEventMetric()
    metric.update(CAT, CAT)
    with pytest.raises(sam.InputWarning, match="no detections"):
        metric(*MISSED)
    assert metric.compute()["micro.recall"] == 0.5


def test_bfloat16_scores_keep_their_precision_and_tolerance():
    def level(value):
        return sam.Scores(torch.full((1, 2, 1), value).bfloat16(), ["a"], ["cat"], hop=0.5)

    assert level(0.3).values[0].min() > 0.3
    metric = SoundEventMetric(threshold=0.3)
    metric.update(CAT, level(0.3))
    assert metric.compute()["micro.recall"] == 0
    metric.update(CAT, level(0.297))
    assert metric.results()[None].micro["fn"] == 1


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(ValueError, match="treshold"):
        SoundEventMetric(treshold=0.5)
