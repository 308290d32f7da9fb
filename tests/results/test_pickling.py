"""Results and leaderboards can be returned from another process."""

import pickle

import sceneaware_metrics as sam
from sceneaware_metrics.results import FORMATS

REF = [(f"clip {number}", 0, 4, "dog") for number in range(6)]


def test_a_leaderboard_with_intervals_and_causes_survives_pickling():
    systems = {"some": REF[:4], "runs": sam.Runs({"a": REF, "b": REF[1:]})}
    board = sam.compare(REF, systems, bootstrap=20, diagnose=True)
    outputs = [*map(board.render, FORMATS)]
    copy = pickle.loads(pickle.dumps(board))
    assert [*map(copy.render, FORMATS)] == outputs
    assert copy.results[0].intervals["micro.recall"] == board.results[0].intervals["micro.recall"]
    assert len(copy.results[0].samples["micro.recall"]) == 20
