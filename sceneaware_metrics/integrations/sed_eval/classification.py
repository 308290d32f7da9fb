"""sed_eval's metrics for whole clips: scene classification and audio tagging."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import chain, product
from typing import Any

import numpy as np

from ...errors import InputError, SettingError, counted, listed
from .base import Groups, Metrics, Values, compute_f_measure, divide
from .event_lists import EventList, Records

Outputs = dict[str, list[tuple[bool, Any]]]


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


class AudioTaggingMetrics(Metrics):
    """F, precision, recall and the equal error rate of `tags`, overall and for each tag.

    As in sed_eval, a rate is None if its input was not given, or if the tag is in no clip.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> true = [{"filename": "a", "tags": "cat,dog"}, {"filename": "b", "tags": ["cat"]}]
    >>> predicted = [{"filename": name, "tags": ["cat", "dog"]} for name in "ab"]
    >>> metrics = sed_eval.audio_tag.AudioTaggingMetrics(["cat", "dog"]).evaluate(true, predicted)
    >>> metrics.results_overall_metrics()["f_measure"]["precision"]
    0.75
    """

    def __init__(self, tags: Iterable[str]) -> None:
        self.tag_label_list = list(tags)
        self.reset()

    def reset(self) -> AudioTaggingMetrics:
        """Forget all clips."""
        # For each tag and clip: whether the reference has the tag, and the system's output.
        self._decisions: Outputs = {tag: [] for tag in self.tag_label_list}
        self._probabilities: Outputs = {tag: [] for tag in self.tag_label_list}
        return self

    def evaluate(
        self,
        reference_tag_list: Records,
        estimated_tag_list: Records | None = None,
        estimated_tag_probabilities: Records | None = None,
    ) -> AudioTaggingMetrics:
        """Add the clips of the reference. Each record has a `filename` and its `tags`.

        A record of `estimated_tag_probabilities` has a `filename`, a `label` and a `probability`.
        """
        if estimated_tag_list is None and estimated_tag_probabilities is None:
            raise SettingError("Give estimated_tag_list, estimated_tag_probabilities or both.")
        true = self._read_tags(reference_tag_list)
        outputs: list[tuple[Outputs, dict[tuple[str, str], Any]]] = []
        if estimated_tag_list is not None:
            outputs.append((self._decisions, self._read_tags(estimated_tag_list)))
        if estimated_tag_probabilities is not None:
            items = reversed(EventList(estimated_tag_probabilities))
            scores = {(item.filename, item["label"]): float(item["probability"]) for item in items}
            outputs.append((self._probabilities, scores))
        if missing := [key for _, output in outputs for key in true if key not in output]:
            raise InputError(
                f"The estimate has no value for the clip and tag {listed(missing[0])}. Give an "
                "estimate for each clip of the reference, and a probability for each tag."
            )
        for stored, output in outputs:
            for (clip, tag), is_true in true.items():
                stored[tag].append((is_true, output[clip, tag]))
        return self

    @property
    def overall(self) -> Values:
        """The counts of all tags together."""
        return _count_decisions(chain(*self._decisions.values()))

    @property
    def tag_wise(self) -> dict[str, Values]:
        """The counts of each tag."""
        return {tag: _count_decisions(pairs) for tag, pairs in self._decisions.items()}

    def results_overall_metrics(self) -> Groups:
        counts = self.overall
        rates = _compute_tag_rates(counts, [*chain(*self._probabilities.values())])
        return rates | {"count": {name: counts[name] for name in ("Nref", "Nsys")}}

    def results_class_wise_metrics(self) -> dict[Any, Groups]:
        return {
            tag: _compute_tag_rates(counts, self._probabilities[tag]) | {"count": counts}
            for tag, counts in self.tag_wise.items()
        }

    def _read_tags(self, records: Records) -> dict[tuple[str, str], bool]:
        """Find whether each clip has each listed tag. Only a clip's first record counts."""
        has_tag = {}
        for item in reversed(EventList(records)):
            tags = item.tags or []
            if isinstance(tags, str):
                separator = next((mark for mark in "#,;" if mark in tags), ":")
                tags = [tag.strip() for tag in tags.split(separator)]
            has_tag.update({(item.filename, tag): tag in tags for tag in self.tag_label_list})
        return has_tag


def _count_decisions(pairs: Iterable[tuple[bool, Any]]) -> Values:
    """Count the outcomes of (reference, estimate) pairs, under sed_eval's names."""
    counts: Counter[Any] = Counter(pairs)
    tp, fn, fp, tn = (float(counts[pair]) for pair in product([True, False], repeat=2))
    return {"Nref": tp + fn, "Nsys": tp + fp, "Ntp": tp, "Ntn": tn, "Nfp": fp, "Nfn": fn}


def _compute_tag_rates(counts: Values, probabilities: list[tuple[bool, float]]) -> Groups:
    rates = compute_f_measure(counts)
    return {
        "f_measure": rates if counts["Nref"] else dict.fromkeys(rates),
        "eer": {"eer": _compute_equal_error_rate(probabilities) if probabilities else None},
    }


def _compute_equal_error_rate(probabilities: list[tuple[bool, float]]) -> float:
    """Find where the ROC curve's false positive rate equals its miss rate, by interpolation."""
    is_true, scores = np.transpose(probabilities)
    if is_true.min() == is_true.max():
        return np.nan
    rank = np.unique(-scores, return_inverse=True)[1] + 1
    tpr, fpr = (np.bincount(rank, side).cumsum() / side.sum() for side in (is_true, 1 - is_true))
    return float(np.interp(1, tpr + fpr, fpr))
