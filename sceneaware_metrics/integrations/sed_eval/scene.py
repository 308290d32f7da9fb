"""The class of `sed_eval.scene`, with its arguments and result keys and our numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...core.measures import Sums, mean_of_defined, measure
from ...errors import InputError, SettingError, counted, listed
from ...results import Section, format_value, to_text
from ..calling import warn
from .util import EventList, Records

__all__ = ["SceneClassificationMetrics"]

Values = dict[str, float]


class SceneClassificationMetrics:
    """The accuracy of predicted scenes, in all and for each of `scene_labels`.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> true = [{"filename": "a", "scene_label": "bus"}, {"filename": "b", "scene_label": "park"}]
    >>> predicted = [{"filename": name, "scene_label": "bus"} for name in "ab"]
    >>> metrics = sed_eval.scene.SceneClassificationMetrics(["bus", "park"])
    >>> metrics.evaluate(true, predicted).results_overall_metrics()["accuracy"]
    0.5
    """

    def __init__(self, scene_labels: Iterable[str]) -> None:
        self.scene_label_list = list(scene_labels)
        self.reset()

    def __enter__(self) -> SceneClassificationMetrics:
        return self

    def __exit__(self, *exception: object) -> None:
        return None

    def reset(self) -> None:
        """Forget all clips."""
        self._counts: dict[str, Counter[str]] = {n: Counter() for n in ("Ncorr", "Nref", "Nsys")}

    def evaluate(
        self,
        reference_scene_list: Records,
        estimated_scene_list: Records | None = None,
        estimated_scene_probabilities: None = None,
    ) -> SceneClassificationMetrics:
        """Add the clips of the estimate. Each record has a `filename` and a `scene_label`."""
        if estimated_scene_list is None or estimated_scene_probabilities is not None:
            raise SettingError("Give each clip's one scene as estimated_scene_list, and no more.")
        true = {item["filename"]: item["scene_label"] for item in EventList(reference_scene_list)}
        estimate = EventList(estimated_scene_list)
        if unknown := [name for name in estimate.unique_files if name not in true]:
            raise InputError(
                f"estimated_scene_list has {counted(len(unknown), 'clip')} that the reference "
                f"lacks: {listed(unknown)}. Correct the names."
            )
        pairs = [(true[item["filename"]], item["scene_label"]) for item in estimate]
        self._counts["Ncorr"].update(scene for scene, predicted in pairs if scene == predicted)
        self._counts["Nref"].update(scene for scene, _ in pairs)
        self._counts["Nsys"].update(predicted for _, predicted in pairs)
        return self

    @property
    def overall(self) -> Values:
        """Ncorr, Nref and Nsys of all clips."""
        return {name: float(counts.total()) for name, counts in self._counts.items()}

    @property
    def scene_wise(self) -> dict[str, Values]:
        """Ncorr, Nref and Nsys of each scene."""
        return {
            scene: {name: float(counts[scene]) for name, counts in self._counts.items()}
            for scene in self.scene_label_list
        }

    def results(self) -> dict[str, Any]:
        """The `overall`, `class_wise` and `class_wise_average` results."""
        return {
            "overall": self.results_overall_metrics(),
            "class_wise": self.results_class_wise_metrics(),
            "class_wise_average": self.results_class_wise_average_metrics(),
        }

    def results_overall_metrics(self) -> dict[str, Any]:
        """The `count` and the `accuracy` of all clips."""
        return {"count": self.overall, "accuracy": _accuracy(self.overall)}

    def results_class_wise_metrics(self) -> dict[str, dict[str, Values]]:
        """The `count` and the `accuracy` of each scene."""
        return {
            scene: {"count": counts, "accuracy": {"accuracy": _accuracy(counts)}}
            for scene, counts in self.scene_wise.items()
        }

    def results_class_wise_average_metrics(self) -> dict[str, Values]:
        """The mean accuracy of the scenes that have clips."""
        if absent := [scene for scene, counts in self.scene_wise.items() if not counts["Nref"]]:
            warn(f"No clip is of {listed(absent)}. Unlike sed_eval's, the average leaves them out.")
        accuracies = np.array([_accuracy(counts) for counts in self.scene_wise.values()])
        return {"accuracy": {"accuracy": float(mean_of_defined(accuracies))}}

    def __str__(self) -> str:
        rows = [
            [
                scene,
                *(f"{n:,.0f}" for n in counts.values()),
                format_value("accuracy", _accuracy(counts)),
            ]
            for scene, counts in [*self.scene_wise.items(), ("Overall", self.overall)]
        ]
        mean = self.results_class_wise_average_metrics()["accuracy"]["accuracy"]
        rows.append(["Class-wise average", "", "", "", format_value("accuracy", mean)])
        return to_text([Section(type(self).__name__, (), ["", *self._counts, "Accuracy %"], rows)])


def _accuracy(counts: Values) -> float:
    """The share of some clips that were recognised, which is their recall."""
    right, true, predicted = map(np.array, counts.values())
    return float(measure(Sums(right, predicted - right, right * np.nan, true - right))["recall"])
