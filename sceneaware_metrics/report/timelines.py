"""The plot of the reference against the estimate, second by second."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..core.arrays import Array
from ..core.events import Events, to_seconds
from ..core.names import match_clips
from ..errors import SettingError, quoted
from ..results.result import Result
from .canvas import (
    ERROR_STYLES,
    FULL_WIDTH,
    GREEN,
    NO_MARKUP,
    PALE,
    Canvas,
    NothingToPlot,
    Panels,
    check_result,
    count_axes,
    drawing_lock,
    label_rows,
    select_worst,
    shorten,
    style_axes,
)

MOST_CLIPS, MOST_LANES, LONGEST_STRETCH = 4, 8, 360.0
_LANE_HEIGHT = 0.27
_NARROWEST_BAR = 1 / 800
"""The narrowest bar, as a share of the time axis."""


# Each kind of bar has a shift from the middle of its lane, and a style. The reference is above the
# middle. Events are thin and drawn last, so that their times show on an error of whole segments.
_ABOVE, _BELOW = -0.2, 0.2
_BARS: dict[str, tuple[float, dict[str, Any]]] = {
    "severe": (_BELOW, ERROR_STYLES["fp2"]),
    "mild": (_BELOW, ERROR_STYLES["fp1"]),
    "false_positive": (_BELOW, ERROR_STYLES["fp"]),
    "miss": (_ABOVE, ERROR_STYLES["fn"]),
    "optional": (_ABOVE, {"label": "Optional", "color": GREEN, "linewidth": 3}),
    "reference": (_ABOVE, {"label": "Reference (above)", "color": "black", "linewidth": 3}),
    "estimate": (_BELOW, {"label": "Estimate (below)", "color": "#6b6b6b", "linewidth": 2}),
}
_BAR_DEFAULTS: dict[str, Any] = {
    "linewidth": 7.5,
    "linestyle": "-",
    "marker": "",
    "solid_capstyle": "butt",
}


@drawing_lock()
def plot_timelines(
    result: Result,
    clips: str | Sequence[str] | None = None,
    most: int | None = MOST_CLIPS,
    lanes: int | None = MOST_LANES,
    seconds: float | None = LONGEST_STRETCH,
    *,
    ax: Panels | None = None,
) -> Figure:
    """Plot the reference against the estimate, with a panel per clip and a lane per class.

    Args:
        result: A result with one set of detections, under a criterion that has times.
        clips: The clips to show, in place of the worst.
        most: How many of the worst clips to show, or None for all that have errors.
        lanes: How many classes to show of a clip, or None for all.
        seconds: Of a longer clip, the worst stretch of this length is shown. None shows it whole.
        ax: Your own axes, one for each clip to show.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([("a.wav", 0, 2, "dog")], [("a.wav", 0, 4, "dog")])
    >>> report.plot_timelines(result).axes[0].get_title("left")
    'a.wav'
    """
    check_result(result)
    if (estimate := result.evaluation.detections) is None:
        raise NothingToPlot("Timelines need one table of events, or frame scores.")
    if not result.rules.criterion.needs_times:
        raise NothingToPlot("Timelines need a criterion that has times.")
    if seconds is not None and not seconds > 0:
        raise SettingError(f"seconds must be above 0, or None for whole clips, not {seconds}.")
    panels = []
    for clip in _select_clips(result, clips, most, count_axes(ax)):
        bars = _list_bars(result, estimate, clip)
        start, end, title_parts = _select_stretch(result, clip, bars, seconds)
        bars = bars[(bars["offset"] >= start) & (bars["onset"] <= end)]
        classes, total = _select_lanes(bars, lanes), bars["class"].nunique()
        if len(classes) < total:
            title_parts.append(f"{len(classes)} of {total} classes")
        bars = bars[bars["class"].isin(classes)]
        panels.append((bars, classes, (start, end), " · ".join(title_parts)))

    heights = [max(len(classes), 1) for _, classes, *_ in panels]
    height = 0.5 + 0.62 * len(panels) + _LANE_HEIGHT * sum(heights)
    layout = {"height_ratios": heights, "hspace": 0.06}
    canvas = Canvas(ax, FULL_WIDTH, height, len(panels), gridspec_kw=layout)
    for axes, (bars, classes, stretch, title) in zip(canvas.panels, panels, strict=True):
        _draw_clip(axes, bars, classes, stretch)
        axes.set_title(title, loc="left", fontsize="small", fontweight="bold", **NO_MARKUP)
    canvas.panels[-1].set_xlabel("Time (s)")
    unused = ["false_positive"] if result.rules.has_severity else ["mild", "severe"]
    if not len(result.reference.optional):
        unused.append("optional")
    return canvas.add_legend(
        [_make_line(kind, np.empty(0)) for kind in _BARS if kind not in unused]
    )


def _select_clips(
    result: Result, clips: str | Sequence[str] | None, most: int | None, room: int | None
) -> list[int]:
    """Find the indices of the named clips, or else of the worst clips that there is room for."""
    if clips is None:
        clips = select_worst(_count_errors(result.errors, _name_clip_column(result)), most)[:room]
    names = [clips] if isinstance(clips, str) else list(clips)
    if not names:
        raise NothingToPlot("No clip has an error. Name the clips to show with clips=.")
    if room and len(names) > room:
        raise SettingError(f"{len(names)} clips need as many axes, and ax= has {room}.")
    found = match_clips(names, result.reference.clips, "clips", "the reference")
    if found.min() < 0:
        raise SettingError(f"The reference has no clip {quoted(names[found.argmin()])}.")
    return [*map(int, found)]


def _name_clip_column(result: Result) -> str:
    """Name the column of `result.errors` that holds the scored clip."""
    return "region" if result.reference.regions else "clip"


def _count_errors(bars: pd.DataFrame, by: str) -> pd.DataFrame:
    """Sum the severe false positives, all false positives and the misses by one column."""
    kind, count = bars["error"], bars["count"].fillna(0)
    severity = bars["severity"].fillna(0) if "severity" in bars else kind == "severe"
    columns = {"fp2": severity, "fp": kind != "miss", "fn": kind == "miss"}
    return pd.DataFrame(columns).mul(count, axis=0).groupby(bars[by]).sum()


def _select_lanes(bars: pd.DataFrame, most: int | None) -> list[str]:
    """Select the worst classes. Up to half of the lanes are kept for the reference's classes."""
    counts = _count_errors(bars, "class")
    room, ranked = len(select_worst(counts, most)), select_worst(counts, None)
    true = set(bars.loc[bars["error"] == "reference", "class"])
    kept = [name for name in ranked if name in true][: room // 2]
    chosen = [*dict.fromkeys(kept + ranked)][:room]
    return [name for name in ranked if name in chosen]


def _list_bars(result: Result, estimate: Events, clip: int) -> pd.DataFrame:
    """List a clip's errors and events in one table, in which `error` is the kind of bar."""
    reference, errors = result.reference, result.errors
    tables = [errors[errors[_name_clip_column(result)] == reference.clips[clip]]]
    truth = result.evaluation.truth
    sides = {"reference": truth.events, "optional": truth.optional, "estimate": estimate}
    for kind, events in sides.items():
        table = reference.to_frame(events[events.clip == clip], result.classes)
        tables.append(table.rename(columns={"event_label": "class"}).assign(error=kind, count=0))
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _select_stretch(
    result: Result, clip: int, bars: pd.DataFrame, seconds: float | None
) -> tuple[float, float, list[str]]:
    """Select the time to show of a clip. Return its start, its end, and the parts of its title."""
    reference = result.reference
    title = [shorten(reference.clips[clip], 3.6)]
    if reference.scenes:
        title.append(shorten(reference.scenes[reference.scene[clip]], 1.2))
    duration = 0.0 if reference.durations is None else to_seconds(reference.durations)[clip]
    first = float(to_seconds(reference.regions.onset)[clip]) if reference.regions else 0.0
    length = float(bars["offset"].to_numpy().max(initial=first + duration)) - first or 1.0
    if seconds is None or length <= seconds:
        return first, first + length, title
    starts = _count_errors(bars.assign(start=(bars["onset"] - first) // seconds * seconds), "start")
    start = first + min(float(next(iter(select_worst(starts, 1)), 0)), length - seconds)
    return start, start + seconds, [*title, f"worst {seconds:,g} of {length:,.0f} s"]


def _draw_clip(
    axes: Axes, bars: pd.DataFrame, classes: list[str], stretch: tuple[float, float]
) -> None:
    style_axes(axes, "x", xlim=stretch)
    label_rows(axes, classes or ["no events"])
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")
    axes.hlines(np.arange(len(classes) - 1) + 0.5, *stretch, color=PALE, linewidth=0.7)
    for kind in _BARS:
        for name, lane in bars[bars["error"] == kind].groupby("class"):
            place = classes.index(str(name)) + _BARS[kind][0]
            draw_bars(axes, kind, lane, place, stretch[1] - stretch[0])


def draw_bars(axes: Axes, kind: str, bars: pd.DataFrame, place: float, seconds: float) -> None:
    """Draw one kind of bars at a place on the y axis. The x axis spans so many `seconds`."""
    if len(bars):
        times = _join_bars(bars.sort_values("onset"), seconds * _NARROWEST_BAR)
        axes.add_line(_make_line(kind, times, place))


def _make_line(kind: str, times: Array, place: float = 0) -> Line2D:
    return Line2D(times, np.full(len(times), place), **_BAR_DEFAULTS | _BARS[kind][1])


def _join_bars(bars: pd.DataFrame, narrowest: float) -> Array:
    """Widen bars until they can be seen, and join those that then overlap.

    Return the onset, the offset and NaN for each bar. One broken line then draws them all, and
    it stays short however many events there are.
    """
    onset = bars["onset"].to_numpy()
    reach = np.maximum.accumulate(np.maximum(bars["offset"].to_numpy(), onset + narrowest))
    is_first = np.append(True, onset[1:] > reach[:-1])
    ends = reach[np.roll(is_first, -1)]
    return np.column_stack([onset[is_first], ends, np.full(len(ends), np.nan)]).ravel()
