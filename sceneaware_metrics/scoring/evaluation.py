"""One system under one set of rules, as arrays. Analyses and results are built on it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from ..core.arrays import Array
from ..core.counts import FALSE_ALARM, Counts, Severity, Totals, Truth, plain_sum, unknown_sum
from ..core.events import NO_EVENTS, Events
from ..core.measures import AREAS, AVERAGES, PSDS_VALUES, mean_of_defined
from ..criteria.psd_roc import PsdCurves, Rocs
from ..errors import SettingError
from ..readers import Origin
from .postprocessing import Postprocess
from .reference import Reference
from .rules import Rules
from .signature import Signature, of_classes
from .swept import Swept

PsdSource = Callable[[bool, Iterable[Array]], PsdCurves]
"""(over the filters to try, resamples): curves that hold under those weights and the plain ones."""


@dataclass(eq=False)
class Evaluation:
    rules: Rules
    reference: Reference
    classes: list[str]
    """The reference's, then those that only the system has."""
    truth: Truth
    severity: Severity | None
    counts: Counts | None
    """None if the system has no one set of detections."""
    sign: Callable[[], Signature]
    notices: list[str] = field(default_factory=list)
    detections: Events | None = None
    postprocess: Postprocess = field(default_factory=Postprocess)
    """As it was applied: by class, with picked thresholds too."""
    hop: float | None = None
    swept: Swept | None = None
    psd: PsdSource | None = None

    @cached_property
    def signature(self) -> Signature:
        return self.sign()

    @cached_property
    def totals(self) -> Totals:
        reference, nothing = self.reference, NO_EVENTS
        counts = self.counts or Counts.of_events(
            nothing, nothing, nothing, np.zeros(self.truth.clips)
        )
        severity = None
        if self.severity is not None:
            (false,) = (counts.outcome == FALSE_ALARM).nonzero()
            severity = np.zeros(len(counts.outcome))
            severity[false] = self.severity(counts.where.clip[false], counts.where.label[false])
        return Totals(
            counts,
            severity,
            reference.scene,
            len(reference.scenes),
            len(self.classes),
            len(reference.classes),
            reference.durations,
            plain_sum if self.counts else unknown_sum,
            reference.clip_class,
        )

    @property
    def has_areas(self) -> bool:
        return self.swept is not None and AREAS[0] in self.rules.criterion.gives

    @cached_property
    def areas(self) -> dict[str, Array]:
        """Each class's areas by name, where the criterion and the system have them."""
        return self.swept.areas if self.swept and self.has_areas else {}

    @cached_property
    def curves(self) -> dict[int, dict[str, Array]] | None:
        """The columns of each class's curve, if the rules ask for them and there are any."""
        if not self.rules.curves or self.swept is None:
            return None
        most = None if self.rules.curves is True else self.rules.curves
        return {label: curve.columns(most) for label, curve in self.swept.curves()}

    @cached_property
    def rocs(self) -> dict[str, Rocs]:
        """The PSD-ROCs of each kind of PSDS that there is, by its name."""
        weights = np.ones(self.truth.clips)
        return {
            name: curves.rocs(weights, severity)
            for name, (curves, severity) in self.psd_curves(()).items()
        }

    def psd_curves(
        self, resamples: Iterable[Array]
    ) -> dict[str, tuple[PsdCurves, Severity | None]]:
        """What gives each kind of PSDS under these weights."""
        if self.psd is None:
            return {}
        plain = self.psd(False, resamples)
        found: dict[str, tuple[PsdCurves, Severity | None]] = {"psds": (plain, None)}
        if self.severity is not None:
            found["scene_psds"] = plain, self.severity
        if self.rules.try_filters and self.hop is not None:
            found["pi_psds"] = self.psd(True, resamples), None
        return found

    @cached_property
    def class_psds(self) -> dict[str, Array]:
        found = {}
        for name, rocs in self.rocs.items():
            found[name] = np.full(len(self.classes), np.nan)
            for label, curve in rocs.by_class.items():
                found[name][label] = curve.area(self._max_efpr)
        return found

    def by_class(self, measure: str) -> Array:
        """One measure of each class. It sweeps only if that measure needs it."""
        if measure in PSDS_VALUES:
            return self.class_psds[measure]
        return self.areas[measure] if measure in AREAS else self.totals.by_class[measure]

    def value(self, name: str) -> float:
        """A headline value, such as "micro.hm" or "psds". KeyError if there is no such name."""
        average, _, measure = name.partition(".")
        if name in PSDS_VALUES:
            return self.rocs[name].overall.area(self._max_efpr) if name in self.rocs else np.nan
        if average == "macro" and measure in AREAS:
            return float(mean_of_defined(self.areas[measure]))
        if average not in AVERAGES:
            raise KeyError(name)
        return float(getattr(self.totals, average)[measure])

    def with_origin(self, postprocess: Postprocess, was_picked: bool) -> Postprocess:
        """With how it was made, so that a later use that does not fit is noticed."""
        if not was_picked and self.postprocess.origin:
            return replace(postprocess, origin=self.postprocess.origin)
        filters = postprocess.median_filter
        origin = Origin(
            str(self.signature),
            str(self.rules.criterion),
            self.reference.content_hash if was_picked else "",
            self.hop if filters else None,
            of_classes(filters) if isinstance(filters, dict) else "1",
            "gate" in self.signature.system,
        )
        return replace(postprocess, origin=origin)

    def release(self) -> None:
        """Compute what needs the system's scores, and let go of those."""
        _ = self.areas, self.rocs, self.signature
        try:
            _ = self.curves
        except SettingError:  # these rules cannot be swept, which is told if the curves are read
            return
        self.swept = self.psd = None
        self.sign = partial(Signature, *self.signature)

    @property
    def _max_efpr(self) -> float:
        assert self.rules.psds is not None
        return self.rules.psds.max_efpr
