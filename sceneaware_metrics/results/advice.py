"""What to suggest for a result that has no incidence."""

from ..core.names import Vocabulary
from ..errors import option
from ..readers import bundled
from ..scoring.incidence import Incidence
from ..scoring.reference import Reference
from ..scoring.rules import PER_CLIP


def incidence_advice(reference: Reference) -> str:
    """The way to HM that suits this data."""
    aim = "For HM, and mild against severe false positives, give"
    if not reference.scenes:
        return f"{aim} {option('incidence', PER_CLIP)}, which needs no scenes."
    fitting = [name for name, path in bundled().items() if _fits(Incidence.load(path), reference)]
    if fitting:
        choices = " or ".join(option("incidence", name) for name in fitting)
        return f"{aim} {choices}, bundled for these scenes and classes."
    return f"{aim} your development annotations and their scenes with {option('incidence')}."


def _fits(incidence: Incidence, reference: Reference) -> bool:
    pairs = (incidence.scenes, reference.scenes), (incidence.classes, reference.classes)
    for known, names in pairs:
        vocabulary = Vocabulary(known)
        if not all(vocabulary.find(name, reference.source) for name in names):
            return False
    return True
