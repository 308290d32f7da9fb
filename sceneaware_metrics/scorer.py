"""From a system's output to its result: the steps in their order."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import Array
from .counts import Counts
from .criteria import PSDS, Segment
from .errors import InputError, SettingError, listed, quoted
from .events import Events
from .measures import AREAS, NEGATIVE_RATES, RATES
from .options import Options
from .presets import Preset
from .readers.sources import Points, read_reference, read_system
from .reference import Reference, Scope
from .result import AVERAGES, Result
from .signature import digest, number, settings_of
from .statistics.draws import Bootstrap, Draws, Jackknife
from .statistics.intervals import with_intervals
from .sweep.summary import Swept, sweep_classes, sweep_psds
from .tallies import Split, Totals, plain_sum, unknown_sum
from .thresholds import BEST, parse_threshold, per_class
from .tracks import DEFAULT_THRESHOLD
from .trial import Trial, above, align

HEADLINES = (
    *(f"{average}.{rate}" for average in AVERAGES for rate in RATES),
    *(f"macro.{area}" for area in AREAS),
    "psds",
    "scene_psds",
)


class Scorer:
    """Prepares the reference once, and then scores any number of systems under each preset."""

    def __init__(self, ref: Any, options: Options) -> None:
        self._options = options
        self.presets = [
            replace(p, threshold=parse_threshold(p.threshold)) for p in options.presets()
        ]
        annotations = read_reference(ref, options.label_columns, "the reference")
        self._scope = Scope(annotations, options)
        for preset in self.presets:
            _check_possible(preset, self._scope.reference)
        self._draws = self._draws_of(self._scope.reference)
        self._idle = {
            "threshold": options.threshold is not None,
            "median filter": options.median_filter > 1,
        }
        self._unseen_columns = set(options.label_columns) - annotations.label_columns

    def read(self, est: Any) -> Trial:
        system = read_system(est, self._options)
        for table in system.tables if isinstance(system, Points) else [system]:
            self._unseen_columns.difference_update(getattr(table, "label_columns", ()))
        return align(self._scope, system)

    def score_all(self, est: Any, system: str) -> dict[str | None, Result]:
        """The only system's result under each preset, by its name."""
        trial = self.read(est)
        results = {preset.name: self.score(trial, preset, system) for preset in self.presets}
        self.check_all_used()
        return results

    def check_all_used(self) -> None:
        """Refuse a setting that had no effect on any system."""
        if self._idle["threshold"]:
            setting, reason = "threshold", "no system has frame scores or a confidence column"
        elif self._idle["median filter"]:
            setting, reason = "median filter", "no system has frame scores"
        elif self._scope.new_name.is_idle:
            setting, reason = "label map", "none of its old labels, in its first column, occurs"
        elif unseen := sorted(self._unseen_columns):
            setting, reason = "label column", f"no table has the column {listed(unseen)}"
        else:
            return
        raise SettingError(f"The {setting} has no effect: {reason}. Correct it, or leave it out.")

    def score(self, trial: Trial, preset: Preset, system: str) -> Result:
        criterion, reference, swept = preset.criterion, trial.reference, Swept()
        _check_suits(preset, trial, system)
        draws = self._draws if reference is self._scope.reference else self._draws_of(reference)
        notices = [*reference.notices, *trial.notices]
        best_by = BEST[preset.threshold] if isinstance(preset.threshold, str) else None
        if tracks := trial.tracks:
            self._idle["median filter"] = False
            sweep_classes(swept, criterion, trial, tracks, best_by, self._options.curves, draws)
        if best_by:
            notices.append(
                f"Each class's threshold is the one with the highest {best_by} on the data being "
                "scored, so these scores are optimistic for new data."
            )
        trial, thresholds = self._thresholded(trial, preset.threshold, swept.best)
        if thresholds is None and preset.threshold is not None:
            notices.append("There is no confidence column for the threshold, so every row counts.")
        if isinstance(criterion, PSDS):
            sweep_psds(swept, criterion, trial, draws)
            notices += _psds_notices(trial, swept)

        estimate, summed = None, unknown_sum  # several operating points have no one set of counts
        nothing = Events.concatenate([])
        counts = Counts.of_events(nothing, nothing, nothing, np.zeros(trial.extent.clips))
        if len(trial.tables) == 1:
            estimate, summed = trial.tables[0], plain_sum
            counts = criterion.count(reference.events, estimate, trial.extent)
        result = Result(
            system,
            preset,
            Totals(Split(counts, reference, trial.classes), summed),
            self._settings(preset),
            self._scope.reference,
            notices,
            estimate,
            thresholds,
            swept.class_values,
            resamples=self._options.bootstrap,
            **(swept.values | swept.frames),  # type: ignore[arg-type]
        )
        return with_intervals(result, draws, swept.samples) if draws else result

    def _thresholded(
        self, trial: Trial, threshold: Any, best: Array | None
    ) -> tuple[Trial, dict[str, float] | None]:
        """The trial with its detections, and the thresholds that gave them."""
        if trial.tracks:
            needed = np.array([bool(columns) for columns in trial.tracks.columns], bool)
        elif threshold is not None and any(own is not None for own in trial.confidences):
            labels = np.concatenate([table.label for table in trial.tables])
            needed = np.bincount(labels, minlength=len(trial.classes)) > 0
        else:
            return trial, None
        self._idle["threshold"] = False
        if isinstance(threshold, str) and best is not None:
            values = best
        else:
            given = DEFAULT_THRESHOLD if threshold is None else threshold
            values = per_class(given, trial.classes, needed)
        used = {trial.classes[label]: float(values[label]) for label in needed.nonzero()[0]}
        if trial.tracks:
            return replace(trial, tables=[trial.tracks.detect(values)]), dict(sorted(used.items()))
        return above(trial, values), dict(sorted(used.items()))

    def _draws_of(self, reference: Reference) -> Draws | None:
        options = self._options
        if options.bootstrap:
            return Bootstrap(reference, options.bootstrap, options.seed)
        return Jackknife(reference) if options.jackknife else None

    def _settings(self, preset: Preset) -> str:
        options, threshold = self._options, preset.threshold
        if not isinstance(threshold, str | None):
            threshold = digest(threshold) if isinstance(threshold, dict) else number(threshold)
        renamed = self._scope.new_name.new_names
        parts = {
            "preset": preset.name,
            "threshold": threshold,
            "median_filter": options.median_filter > 1 and options.median_filter,
            "classes": options.classes is not None and digest(self._scope.classes),
            "map_labels": renamed and digest(renamed),
            "unknown_clips": options.unknown_clips != "error" and options.unknown_clips,
            "rank_by": options.rank_by,
            "bootstrap": options.bootstrap and f"{options.bootstrap} seed:{options.seed}",
            "jackknife": options.jackknife and "yes",
        }
        words = (f"{name}:{value}" for name, value in parts.items() if value)
        return " ".join([settings_of(preset.criterion), *words])


def _check_possible(preset: Preset, reference: Reference) -> None:
    """Refuse, before any work, to rank by a value that these settings cannot give."""
    rank_by, criterion = str(preset.rank_by), preset.criterion
    if rank_by not in HEADLINES:
        raise SettingError(
            f"There is no value {quoted(rank_by)} to rank by. Write psds, scene_psds, or "
            f"micro, macro or scene_macro, a dot, and one of {', '.join(RATES + AREAS)}."
        )
    average, _, name = rank_by.rpartition(".")
    if reference.incidence is None and name in ("hm", "scene_psds"):
        raise SettingError(f"Ranking by {rank_by} needs an incidence. Give one with --incidence.")
    if reference.incidence is None and preset.threshold == "best-hm":
        raise SettingError("The threshold best-hm needs an incidence. Give one with --incidence.")
    if "psds" in name and not isinstance(criterion, PSDS):
        raise SettingError(f"Ranking by {rank_by} needs the psds criterion or a psds preset.")
    if name in AREAS + NEGATIVE_RATES and not isinstance(criterion, Segment):
        raise SettingError(f"Ranking by {rank_by} needs the segment criterion.")
    if reference.durations is None and (isinstance(criterion, PSDS) or name in NEGATIVE_RATES):
        raise InputError(
            f"{'PSDS' if isinstance(criterion, PSDS) else rank_by} needs the duration of each "
            "clip. Give --clips (clips= in Python), a table with filename and duration."
        )
    if average == "scene_macro" and not reference.scenes:
        raise InputError(
            f"Ranking by {rank_by} needs one scene for each clip. Give a scene_label column, "
            "--clips or --scene-pattern."
        )


def _check_suits(preset: Preset, trial: Trial, system: str) -> None:
    rank_by = str(preset.rank_by)
    if len(trial.tables) > 1 and "psds" not in rank_by:
        raise SettingError(
            f"{system} is a set of operating points, which gives only PSDS. Use --preset psds1 or "
            "psds2, or score its tables as separate systems with --submissions."
        )
    wanted = preset.threshold if isinstance(preset.threshold, str) else None
    if trial.tracks is None and (wanted or rank_by.endswith(AREAS)):
        need = f"The threshold {wanted}" if wanted else f"Ranking by {rank_by}"
        raise SettingError(f"{need} needs frame scores, but {system} has events. Use --scores.")


def _psds_notices(trial: Trial, swept: Swept) -> list[str]:
    notices = []
    if unscored := [trial.classes[i] for i in np.isnan(swept.class_values["psds"]).nonzero()[0]]:
        notices.append(f"PSDS leaves out {listed(sorted(unscored))}: no reference events.")
    if trial.tracks is None and len(trial.tables) == 1:
        notices.append(
            "This PSDS is that of a single operating point. Frame scores or more operating "
            "points give a higher one."
        )
    return notices
