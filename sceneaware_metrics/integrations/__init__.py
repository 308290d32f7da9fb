"""Drop-in replacements for sed_eval, sed_scores_eval and psds_eval, and a torchmetrics metric.

Import the replacement that you need, or call `install()`. The replacements follow the originals'
arguments, results and definitions of averages. The counting is done by this package.

The originals spread their functions over many modules. Here the code is grouped by subject, and
`create_module` makes it importable under the originals' paths. A name that is not offered gives an
error that suggests an alternative.
"""

import difflib
import re
import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any, NoReturn

from .common import warn

__all__ = ["install"]

REPLACED_PACKAGES = ("sed_eval", "sed_scores_eval", "psds_eval")
_PREFIX = f"{__package__}."

# The calls of this package that do the job of a missing name. The first matching pattern is used.
_ALTERNATIVES = {
    "bootstrap|confidence_interval": "evaluate(..., bootstrap=1000)",
    "independent|pipsds": "psds(..., try_filters=[1, 7, 21]).pi_psds",
    "error_rate": "evaluate(...).by_class['error_rate']",
    "pair_list": "read_pairs(path)",
    "statistics|deltas": "evaluate(..., curves=True).curves",
    r"sed_eval\.metric": "from_counts(...)",
}


def install() -> None:
    """Make the names sed_eval, sed_scores_eval and psds_eval import the drop-in replacements.

    This holds for the rest of the process. Call it before anything imports one of the three.

    >>> from sceneaware_metrics import integrations
    >>> integrations.install()  # doctest: +SKIP
    >>> import sed_scores_eval  # doctest: +SKIP
    """
    for package in REPLACED_PACKAGES:
        replacement = import_module(f"{__name__}.{package}")
        if sys.modules.get(package) not in (None, replacement):
            warn(
                f"{package} was imported before install(), so the code that imported it keeps the "
                "original. Call install() first."
            )
        for name in list_loaded_modules(package):
            del sys.modules[name]
        for name in list_loaded_modules(replacement.__name__):
            sys.modules[name.removeprefix(f"{__name__}.")] = sys.modules[name]


def create_module(path: str, *members: Any) -> ModuleType:
    """Create an importable module, such as "sed_eval.io", from functions, classes and modules."""
    module = module_from_spec(ModuleSpec(_PREFIX + path, loader=None))
    by_name = {member.__name__.rpartition(".")[2]: member for member in members}
    vars(module).update(by_name, __all__=list(by_name))
    sys.modules[module.__name__] = module
    return module


def list_loaded_modules(package: str) -> list[str]:
    """List the names under which a package and its submodules are loaded."""
    return [name for name in list(sys.modules) if f"{name}.".startswith(f"{package}.")]


def explain_missing_names(package: str) -> None:
    """Make each module of a package suggest an alternative when an attribute or import fails."""
    for name in list_loaded_modules(package):
        contents = vars(sys.modules[name])
        contents["__getattr__"] = partial(_refuse_attribute, name)
        # `from module import name` drops the message of an AttributeError. If the module has a
        # path, Python asks the finders first, and `_MissingModuleFinder` raises the error.
        contents.setdefault("__path__", [])
    if _MissingModuleFinder not in sys.meta_path:
        sys.meta_path.append(_MissingModuleFinder)


def describe_missing_name(owner: str, name: str, offered: list[str]) -> str:
    """Write the error message for a name that the module or class `owner` does not have."""
    owner = owner.removeprefix(_PREFIX)
    path = f"{owner}.{name}"
    nearest = [
        *(f"sceneaware_metrics.{call}" for p, call in _ALTERNATIVES.items() if re.search(p, path)),
        *(f"{owner}.{similar}" for similar in difflib.get_close_matches(name, offered)),
        "sceneaware_metrics.evaluate(ref, est)",
    ]
    return (
        f"{path} is not offered by the drop-in replacements of sceneaware_metrics. "
        f"The nearest call is {nearest[0]}."
    )


def _refuse_attribute(module: str, name: str, error: type[Exception] = AttributeError) -> NoReturn:
    raise error(describe_missing_name(module, name, vars(sys.modules[module]).get("__all__", [])))


class _MissingModuleFinder:
    """The last of Python's finders, which is asked only after all others have failed."""

    @staticmethod
    def find_spec(fullname: str, path: object = None, target: object = None) -> None:
        parent, _, name = fullname.rpartition(".")
        owner = getattr(sys.modules.get(parent), "__name__", "")
        if owner.startswith(tuple(_PREFIX + package for package in REPLACED_PACKAGES)):
            _refuse_attribute(owner, name, ModuleNotFoundError)
