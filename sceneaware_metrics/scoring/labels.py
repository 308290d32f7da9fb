"""Which classes are scored, and the class under which each label of a table counts."""

from collections.abc import Collection, Sequence

from ..core.annotations import Annotations
from ..core.names import Vocabulary, normalize_name
from ..errors import InputError, SettingError, counted, listed, option, quoted
from .rules import Rules

FEW_CLASSES = 5


class Labels:
    """The classes of a reference, after `map_labels` and `classes` are applied.

    Labels match regardless of letter case and of spaces versus underscores. A class is spelled as
    in the incidence, or else as in the reference, or else as in `classes`.

    Attributes:
        classes: The classes that are scored.
        reference_classes: The class of each label of the reference.
        incidence: The rules' incidence, with its classes renamed like the labels.
        vocabulary: All known class names.
        map_is_used: Whether `map_labels` has renamed any label so far.
    """

    def __init__(self, reference: Annotations, optional: Sequence[str], rules: Rules) -> None:
        self._rules, self._source = rules, reference.source
        self._left_out = set() if rules.classes else set(map(normalize_name, rules.preset.left_out))
        self._old_names = Vocabulary(rules.map_labels or ())
        self.notices: list[str] = []
        self.map_is_used = False
        in_use = [*reference.labels, *(rules.map_labels or ())]
        self.incidence = incidence = rules.incidence and rules.incidence.named_like(in_use)
        if rules.map_labels:
            # Names that differ only in case, but are separate classes, must not rename each other.
            in_incidence = incidence.classes if incidence else []
            taken = {*map(normalize_name, in_incidence)}
            others = (label for label in reference.labels if normalize_name(label) not in taken)
            self._distinct_names = {*in_incidence, *others}
            self.incidence = incidence and incidence.renamed(self.rename)
            self.notices += self._check_map(reference.labels)

        # A reference without labels takes the name of the only chosen class.
        takes_name = reference.unlabelled and len(rules.classes or ()) == 1
        self.unlabelled = reference.unlabelled and not takes_name
        names = rules.classes if takes_name else [*map(self.rename, reference.labels)]
        self.reference_classes = self._spell_like_incidence(names or ())
        known = [*(self.incidence.classes if self.incidence else ()), *self.reference_classes]
        self.vocabulary = Vocabulary(known)
        self.notices += self.vocabulary.notices("classes")

        wanted = rules.classes or [*map(self.rename, optional)]
        found = {name: self.vocabulary.find(name, "the chosen classes") for name in wanted}
        if absent := [name for name, spelled in found.items() if spelled is None]:
            if rules.classes:
                self._check_chosen(absent, Vocabulary(set(known) - set(found.values())))
            self.vocabulary = Vocabulary([*known, *absent])
        classes = {spelled or name for name, spelled in found.items()}
        classes.update(() if rules.classes else self.reference_classes)
        left_out = sorted(filter(self._is_left_out, classes))
        self.classes = sorted(classes.difference(left_out))
        if left_out:
            self.notices.append(
                f"As in the challenge, these are not scored: {listed(left_out, 9)}."
            )

    def rename(self, label: str) -> str:
        """Apply `map_labels` to one label. A new name is not renamed again."""
        if not (new_names := self._rules.map_labels):
            return label
        if (old := self._old_names.find(label, "the label map", self._distinct_names)) is None:
            return label
        self.map_is_used = True
        return new_names[old]

    def is_known(self, label: str, source: str) -> bool:
        """Tell whether a system's label belongs to a known class."""
        return self.unlabelled or bool(self.vocabulary.find(self.rename(label), source))

    def match(
        self, labels: dict[str, Annotations], notices: list[str]
    ) -> tuple[list[str], dict[str, str]]:
        """Match a system's labels to classes.

        Args:
            labels: Each label, with the table in which it occurs.
            notices: The list that gains any notices.

        Returns:
            The reference's classes followed by those that only the system has, and the class of
            each label.
        """
        if labels and (self.unlabelled or next(iter(labels.values())).unlabelled) and self.classes:
            return self.classes, self._match_single_class(labels)
        class_of, unknown = {}, []
        for label in sorted(labels):
            if self._is_left_out(renamed := self.rename(label)):
                continue
            known = self.vocabulary.find(renamed, labels[label].source)
            class_of[label] = known or renamed
            if known is None:
                unknown.append(label)
        if unknown:
            notices += self._check_map(labels)
            notices += self._check_unknown(unknown, labels, set(class_of.values()))
        extra = [] if self._rules.classes else sorted(set(class_of.values()) - set(self.classes))
        return self.classes + extra, class_of

    def _is_left_out(self, label: str) -> bool:
        return bool(self._left_out) and normalize_name(label) in self._left_out

    def _match_single_class(self, labels: dict[str, Annotations]) -> dict[str, str]:
        """Pair a table without labels with the other side, which must then have one class too."""
        names, source = sorted({*map(self.rename, labels)}), next(iter(labels.values())).source
        if len(names) > 1 or len(self.classes) > 1:
            unlabelled, other = (
                ("The reference", source) if self.unlabelled else (source, "the reference")
            )
            raise InputError(
                f"{unlabelled} has no labels, so it has one class, but {other} has "
                f"{listed(max(names, self.classes, key=len))}. Name its column of labels with "
                f"{option('label_column')}, or choose one class with {option('classes')}."
            )
        return dict.fromkeys(labels, self.classes[0])

    def _check_unknown(
        self, unknown: list[str], labels: dict[str, Annotations], detected: set[str]
    ) -> list[str]:
        """Refuse unknown labels that are probably a mistake, and describe how the others count."""
        rules, known = self._rules, self.vocabulary
        declared = set(map(normalize_name, rules.extra_classes))
        unknown = [
            n for n in unknown if declared.isdisjoint(map(normalize_name, (n, self.rename(n))))
        ]
        if not unknown:
            return []
        remedy = (
            f"Correct the labels, or rename them with {option('map_labels')}. If they are other "
            f"classes, name them with {option('extra_classes')}."
        )
        if known and len(unknown) == len(labels) and not rules.force:
            raise InputError(
                f"{labels[unknown[0]].locate(unknown[0])}: the estimate has "
                f"{counted(len(unknown), 'label')} that the reference lacks, and no other: "
                f"{listed(unknown)}. {known.suggestion(unknown[0])} {remedy}"
            )
        if rules.classes or not rules.has_severity:
            effect = "left out" if rules.classes else "false positives"
            hint = known.hint(unknown[0])
            return [f"The reference has no {listed(unknown)}; such detections are {effect}.{hint}"]

        # A system that also uses the known name knows both, as with Bank and Barn Swallow.
        never_detected = Vocabulary(sorted(set(self.classes) - detected))
        misspelt = {
            label: name for label in unknown if (name := never_detected.find_misspelling(label))
        }
        if misspelt and not rules.force:
            label, name = next(iter(misspelt.items()))
            raise InputError(
                f"{labels[label].locate(label)}: these labels are not known and look misspelt: "
                f"{listed(misspelt)}. Did you mean {quoted(name)}, which the estimate never "
                f"has? {remedy}"
            )
        lacking = "neither the incidence nor the reference has"
        return [
            f"Detections of {listed(unknown)}, which "
            f"{lacking if self.incidence else 'the reference lacks'}, are severe false positives."
        ]

    def _check_map(self, labels: Collection[str]) -> list[str]:
        """Look for a label that stays as it is because its entry in the map is misspelt."""
        if not (new_names := self._rules.map_labels):
            return []
        unused = {*map(normalize_name, new_names)} - {*map(normalize_name, labels)}
        entries = Vocabulary(name for name in new_names if normalize_name(name) in unused)
        kept = {label for label in labels if self.rename(label) == label} - {*new_names.values()}
        return [
            f"The label map has {quoted(entry)}, but not {quoted(label)}, which keeps its name. "
            "If they are the same class, correct the map."
            for label in sorted(kept)
            if (entry := entries.find_misspelling(label)) and label not in new_names
        ][:FEW_CLASSES]

    def _spell_like_incidence(self, labels: Sequence[str]) -> list[str]:
        """Give the reference's labels the spelling that the incidence has for them."""
        if not self.incidence:
            return list(labels)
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
        """Refuse a chosen class that nothing has, if another name was probably meant."""
        # A long list is a vocabulary that nobody typed, and the loose comparison is slow.
        find_similar = (
            others.find_closest if len(absent) <= FEW_CLASSES else others.find_misspelling
        )
        for name in absent:
            if (new_name := self.rename(name)) != name:
                raise SettingError(
                    f"The label map renames {quoted(name)} to {quoted(new_name)}. Give "
                    f"{option('classes')} the new names."
                )
            is_declared = self._rules.force or name in self._rules.extra_classes
            if not is_declared and (similar := find_similar(name)):
                raise InputError(
                    f"The chosen class {quoted(name)} is not known. Did you mean "
                    f"{quoted(similar)}? If not, also name it with {option('extra_classes')}."
                )
        self.notices.append(f"The reference has no events of the chosen {listed(absent)}.")
