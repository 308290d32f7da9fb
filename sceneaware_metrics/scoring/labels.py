"""The classes that are scored, and under which of them each label counts."""

from collections.abc import Sequence

from ..core.annotations import Annotations
from ..core.names import Vocabulary, normalize_name
from ..errors import InputError, counted, listed, option, quoted
from .rules import Rules

FEW_CLASSES = 5


class Labels:
    """Known names are the incidence's, then the reference's, then those that were chosen."""

    def __init__(self, reference: Annotations, more: Sequence[str], rules: Rules) -> None:
        self._rules, self._source = rules, reference.source
        self._left_out = set() if rules.classes else set(map(normalize_name, rules.preset.left_out))
        self.notices: list[str] = []
        self.map_is_used = False
        self._old_names = Vocabulary(rules.map_labels or ())
        in_use = [*reference.labels, *(rules.map_labels or ())]
        self.incidence = incidence = rules.incidence and rules.incidence.named_like(in_use)
        listed_classes = incidence.classes if incidence else []
        if rules.map_labels:
            taken = {*map(normalize_name, listed_classes)}
            others = (label for label in reference.labels if normalize_name(label) not in taken)
            self._apart = {*listed_classes, *others}
            self.incidence = incidence and incidence.renamed(self.renamed)
        self.unlabelled = reference.unlabelled
        if self.unlabelled and rules.classes and len(rules.classes) == 1:
            self.unlabelled, self.of_reference = False, self._in_incidence(rules.classes)
        else:
            self.of_reference = self._in_incidence(reference.labels)
        known = [*(self.incidence.classes if self.incidence else ()), *self.of_reference]
        self.vocabulary = Vocabulary(known)
        self.notices += self.vocabulary.notices("classes")
        wanted = [self.renamed(name) for name in rules.classes or more]
        found = {name: self.vocabulary.find(name, "the chosen classes") for name in wanted}
        if absent := [name for name, spelled in found.items() if spelled is None]:
            if rules.classes:
                self._check_chosen(absent, Vocabulary(set(known) - set(found.values())))
            self.vocabulary = Vocabulary([*known, *absent])
        own = [] if rules.classes else self.of_reference
        classes = sorted({*own, *(spelled or name for name, spelled in found.items())})
        self.classes = [name for name in classes if not self._is_left_out(name)]
        if left_out := [name for name in classes if self._is_left_out(name)]:
            self.notices.append(
                f"As in the challenge, these are not scored: {listed(left_out, 9)}."
            )

    def _is_left_out(self, label: str) -> bool:
        return bool(self._left_out) and normalize_name(label) in self._left_out

    def renamed(self, label: str) -> str:
        """Each label of the map gets its new name, once."""
        if not (new_names := self._rules.map_labels):
            return label
        if (old := self._old_names.find(label, "the label map", self._apart)) is None:
            return label
        self.map_is_used = True
        return new_names[old]

    def match(
        self, labels: dict[str, Annotations], notices: list[str]
    ) -> tuple[list[str], dict[str, str]]:
        """The classes to score, and the name under which each of a system's labels counts.

        `labels` has the table in which each occurs.
        """
        if labels and (self.unlabelled or next(iter(labels.values())).unlabelled) and self.classes:
            return self.classes, self._match_one(labels)
        name_of, unknown = {}, []
        for label in sorted(labels):
            if self._is_left_out(renamed := self.renamed(label)):
                continue
            known = self.vocabulary.find(renamed, labels[label].source)
            name_of[label] = known or renamed
            if known is None:
                unknown.append(label)
        if unknown:
            notices.append(self._judge_unknown(unknown, labels))
        extra = [] if self._rules.classes else sorted(set(name_of.values()) - set(self.classes))
        return self.classes + extra, name_of

    def _match_one(self, labels: dict[str, Annotations]) -> dict[str, str]:
        """A table without labels has one class, and pairs with a side that has one too."""
        names, source = sorted({*map(self.renamed, labels)}), next(iter(labels.values())).source
        if len(names) > 1 or len(self.classes) > 1:
            bare, other = (
                ("The reference", source) if self.unlabelled else (source, "the reference")
            )
            raise InputError(
                f"{bare} has no labels, so it has one class, but {other} has "
                f"{listed(max(names, self.classes, key=len))}. Name its column of labels with "
                f"{option('label_column')}, or choose one class with {option('classes')}."
            )
        return dict.fromkeys(labels, self.classes[0])

    def _judge_unknown(self, unknown: list[str], labels: dict[str, Annotations]) -> str:
        rules, known = self._rules, self.vocabulary
        is_severe = rules.has_severity and not rules.classes
        slips = {label: near for label in unknown if is_severe and (near := known.misspelt(label))}
        remedy = f"Correct the labels, or rename them with {option('map_labels')}."
        if known and len(unknown) == len(labels):
            raise InputError(
                f"{labels[unknown[0]].locate(unknown[0])}: the estimate has "
                f"{counted(len(unknown), 'label')} that the reference lacks, and no other: "
                f"{listed(unknown)}. {known.suggestion(unknown[0])} {remedy}"
            )
        if slips and not rules.force:
            label, near = next(iter(slips.items()))
            raise InputError(
                f"{labels[label].locate(label)}: these labels are not known and look misspelt: "
                f"{listed(slips)}. Did you mean {quoted(near)}? {remedy} If it is another class, "
                f"{option('force', True)} counts its detections as severe."
            )
        if is_severe:
            lacks = (
                "neither the incidence nor the reference has"
                if self.incidence
                else ("the reference lacks")
            )
            return f"Detections of {listed(unknown)}, which {lacks}, are severe false positives."
        fate = "left out" if rules.classes else "false positives"
        hint = known.hint(unknown[0])
        return f"The reference has no {listed(unknown)}; any such detections are {fate}.{hint}"

    def _in_incidence(self, labels: Sequence[str]) -> list[str]:
        """Each label of the reference under the name that it is scored by."""
        labels = [self.renamed(label) for label in labels]
        if not self.incidence:
            return labels
        vocabulary = Vocabulary(self.incidence.classes)
        found = {label: vocabulary.find(label, self._source) for label in sorted(labels)}
        if lacking := [label for label, name in found.items() if name is None]:
            self.notices.append(
                f"The incidence lacks the reference's {listed(lacking)}, so each false "
                f"positive of these classes is severe.{vocabulary.hint(lacking[0])}"
            )
        if merged := [label for label, name in found.items() if name != label and name in found]:
            self.notices.append(
                f"The reference spells some classes in two ways; {listed(merged)} count under "
                "the incidence's spelling."
            )
        return [found[label] or label for label in labels]

    def _check_chosen(self, absent: list[str], others: Vocabulary) -> None:
        # A long list is a vocabulary, not typed, and the loose comparison is slow.
        similar = others.closest if len(absent) <= FEW_CLASSES else others.misspelt
        for name in () if self._rules.force else absent:
            if near := similar(name):
                raise InputError(
                    f"The chosen class {quoted(name)} is not known. Did you mean {quoted(near)}? "
                    f"If not, give {option('force', True)}."
                )
        self.notices.append(f"The reference has no events of the chosen {listed(absent)}.")
