"""sed_eval's metrics for whole clips."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ...errors import InputError, SettingError, counted, listed
from .base import Groups, Metrics, Values, divide
from .event_lists import EventList, Records


class SceneClassificationMetrics(Metrics):
    """The accuracy of predicted scenes, overall and for each of `scene_labels`.

    As in sed_eval, a listed scene without clips has an accuracy of 0, and counts in the average.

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
            raise SettingError(
                "Give each clip's scene in estimated_scene_list. Probabilities are not accepted."
            )
        true = {item["filename"]: item["scene_label"] for item in EventList(reference_scene_list)}
        estimate = EventList(estimated_scene_list)
        if unknown := [name for name in estimate.unique_files if name not in true]:
            raise InputError(
                f"estimated_scene_list has {counted(len(unknown), 'clip')} that the reference "
                f"lacks: {listed(unknown)}. Correct the names."
            )
        for item in estimate:
            scene, predicted = true[item["filename"]], item["scene_label"]
            self._counts["Ncorr"][scene] += scene == predicted and scene in self.scene_label_list
            self._counts["Nref"][scene] += 1
            self._counts["Nsys"][predicted] += 1
        return self

    @property
    def overall(self) -> Values:
        """The numbers of correct clips (Ncorr), reference clips (Nref) and predictions (Nsys)."""
        return {name: float(counts.total()) for name, counts in self._counts.items()}

    @property
    def scene_wise(self) -> dict[str, Values]:
        """The counts of `overall` for each scene."""
        return {
            scene: {name: float(counts[scene]) for name, counts in self._counts.items()}
            for scene in self.scene_label_list
        }

    def results_overall_metrics(self) -> Groups:
        """Compute the `count` and the `accuracy` of all clips. Without clips, it is None."""
        correct, clips, _ = self.overall.values()
        return {"count": self.overall, "accuracy": correct / clips if clips else None}

    def results_class_wise_metrics(self) -> dict[Any, Groups]:
        """Compute the `count` and the `accuracy` of each scene."""
        return {
            scene: {"count": count, "accuracy": {"accuracy": divide(count["Ncorr"], count["Nref"])}}
            for scene, count in self.scene_wise.items()
        }
