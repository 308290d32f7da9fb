"""The options that commands share, grouped by task. Each is a keyword of the library."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from ..criteria import CRITERIA
from ..criteria.criterion import shortest
from ..readers import locate
from ..scoring.postprocessing import pick_of
from ..scoring.rules import PARAMETERS, PER_CLIP, UNKNOWN_CLIPS

Groups = Mapping[str, Sequence[click.Parameter]]


class GroupedCommand(click.Command):
    """Lists its options by task, and refuses one that is given twice.

    `ctx.meta["order"]` has the options' names in the order given, which click forgets.
    """

    def __init__(self, name: str, groups: Groups, **more: Any) -> None:
        options = [option for group in groups.values() for option in group]
        settings = {"help_option_names": ["-h", "--help"], "max_content_width": 80}
        more["params"] = [*more["params"], *options]
        super().__init__(name, settings, **more)
        self._groups = groups

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        order = self.make_parser(ctx).parse_args(list(args))[2]
        ctx.meta["order"] = [option.name for option in order]
        for option in order:
            if not option.multiple and order.count(option) > 1:
                raise click.UsageError(f"{option.opts[0]} is given twice. Give it once.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        grouped = {id(option) for group in self._groups.values() for option in group}
        others = [option for option in self.get_params(ctx) if id(option) not in grouped]
        for title, group in {**self._groups, "Other": others}.items():
            with formatter.section(title):
                rows = (option.get_help_record(ctx) for option in group)
                formatter.write_dl([row for row in rows if row], col_max=28)


def option(flags: str, metavar: str | None, help: str, **more: Any) -> click.Option:
    """Without a `metavar` or a type it is a flag."""
    is_flag = metavar is None and "type" not in more
    more = more | ({"is_flag": True, "default": None} if is_flag else {"metavar": metavar})
    return click.Option(flags.split(), help=help, **more)


def repeatable(flags: str, metavar: str, help: str) -> click.Option:
    return option(flags, metavar, help, multiple=True)


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in options.items()
        if value is not None and value is not False and value != ()
    }


def input_paths(keywords: Mapping[str, Any]) -> Iterator[Any]:
    """The files that these keywords may name, which no output may replace."""
    names = ("clips", "map_labels", "optional", "threshold")
    yield from (keywords[name] for name in names if isinstance(keywords.get(name), str))
    yield from (name for name in keywords.get("classes", ()) if "." in name)
    yield from (locate(name) for name in keywords.get("incidence", ()) if name != PER_CLIP)


def _number_or_text(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    try:
        return text if text is None or Path(text).is_file() else float(text)
    except ValueError:
        return text


def _threshold(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    value = _number_or_text(context, option, text)
    if isinstance(value, str) and not (pick_of(value) or Path(value).exists()):
        raise click.BadParameter(f"{text!r} is not a number, best, best-hm, precision:P or a file.")
    return value


def _lengths(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    try:
        return None if text is None else [int(length) for length in text.split(",")]
    except ValueError:
        raise click.BadParameter("Write odd numbers of frames, as in 1,7,21.") from None


def _parameters() -> Iterable[click.Option]:
    for keyword, field in PARAMETERS.items():
        kinds = ", ".join(kind.name for kind in CRITERIA.values() if keyword in kind.keywords())
        flag, help = "--" + keyword.replace("_", "-"), f"{kinds}: {field.metadata['meaning']}."
        if isinstance(field.default, bool):
            yield option(flag, None, help)
        elif isinstance(field.default, float):
            yield option(flag, "X", f"{help}  [{shortest(field.default)}]", type=float)
        else:
            yield option(flag, "HOW", f"{help}  [{field.default}]")


REF = option("--ref", "PATH", "The reference: a table, or a folder of them.")
INCIDENCE = repeatable(
    "--incidence", "X", "For HM: a file, a bundled name such as tut, or per-clip."
)
PRESET = repeatable("--preset", "NAME", "A challenge's settings; see score-sed presets.")
CLIPS = option(
    "--clips",
    "TABLE|S",
    "Each clip's scene, duration or group; or one duration.",
    callback=_number_or_text,
)
CLASSES = repeatable("--classes", "CLASS|FILE", "Score only these. Repeatable.")
SCENE_PATTERN = option("--scene-pattern", "REGEX", "Its group finds a file name's scene.")
LABEL_COLUMN = repeatable("--label-column", "NAME", "The column with the labels. Repeatable.")
EST_COLUMNS = option("--est-columns", "ROLE=NAME,..", "The same for the estimates.")
THRESHOLD = option(
    "--threshold",
    "X",
    "A number, a file, best, best-hm or precision:P.  [0.5 for frame scores]",
    callback=_threshold,
)
TRY_FILTERS = option(
    "--try-filters", "N,N,..", "Median filters to try, as in 1,7,21.", callback=_lengths
)
MATCHING = [
    option(
        "--criterion", "NAME", f"{', '.join(CRITERIA)}.  [segment]", type=click.Choice([*CRITERIA])
    ),
    *_parameters(),
    option("--rank-by", "VALUE", "Such as micro.hm or macro.f_score."),
]
SCOPE = [
    CLASSES,
    SCENE_PATTERN,
    option("--map-labels", "TABLE", "Two columns: each old label, its new one."),
    option("--optional", "TABLE", "Reference events that need not be found."),
    option("--merge-gap", "S", "Join a class's events at most S seconds apart.", type=float),
    option(
        "--unknown-clips",
        "HOW",
        "For clips that --ref lacks: error, ignore or silent.  [error]",
        type=click.Choice(UNKNOWN_CLIPS),
    ),
    LABEL_COLUMN,
    option("--ref-columns", "ROLE=NAME,..", "Name the columns, as in onset=begin,offset=3."),
    EST_COLUMNS,
    option("--force", None, "Score input that looks implausible, with a notice."),
]
