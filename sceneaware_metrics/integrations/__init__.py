"""Drop-in replacements for sed_eval, sed_scores_eval and psds_eval, and a torchmetrics metric.

Import the replacement that you need, or call `install()`. The replacements follow the originals'
arguments, results and definitions of averages. The counting is done by this package.
"""

import sys
from importlib import import_module

from .common import warn
from .modules import REPLACED_PACKAGES, list_loaded_modules

__all__ = ["install"]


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
