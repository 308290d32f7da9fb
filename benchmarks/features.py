"""What a feature costs beside plain scoring, or beside the package that one would use for it."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter
from sed_scores_eval import intersection_based
from sed_scores_eval.intersection_based.pipsds import merge_individual_rocs_into_overall_roc
from sklearn.metrics import average_precision_score

import sceneaware_metrics as sam

from .inputs import HOP, SHARED, desed, many_events, score_tables, simulated_scores
from .measuring import SCORE_SED, capped, faster, race, timed, watched, within
from .scores import PEER, PSDS1, peer_reference


def seconds(ref, est, **options):
    def score():
        return sam.evaluate(ref, est, **options).value

    score()  # loads what is imported on first use
    return timed(score, 1)[0]


def rated(est):
    return est.assign(confidence=np.random.default_rng(0).random(len(est)).round(4))


def confidences(folder):
    ref, est, durations = desed()
    birds = many_events(100_000, 20_000, 3000)[0], rated(many_events(10**6, 20_000, 3000)[1])
    for name, sides, clips in ("DESED", (ref, rated(est)), durations), ("3,000 species", birds, 10):
        cost = partial(seconds, *sides, clips=clips)
        once = cost(criterion="intersection")
        for preset in "psds1", "psds2":
            work = f"{preset.upper()} from confidences, {name}"
            yield within(work, cost(preset=preset), "scoring them once", once, 3)
        for criterion in "segment", "event":
            best, once = cost(criterion=criterion, threshold="best"), cost(criterion=criterion)
            work = f"Best thresholds from confidences, {name}, {criterion}"
            yield within(work, best, "scoring them once", once, 3)

    birds[0].to_csv(folder / "ref.csv", index=False)
    (folder / "est").mkdir()
    header, *lines = birds[1].drop(columns="filename").to_csv(index=False).splitlines(True)
    for clip, own in birds[1].groupby("filename").indices.items():
        (folder / "est" / f"{clip[:-4]}.csv").write_text(header + "".join(lines[i] for i in own))
    command = [*SCORE_SED, "--ref", folder / "ref.csv", "--est", folder / "est"]
    cost = watched([*command, "--threshold", "precision:0.9"])[:2]
    yield capped("A million detections of 3,000 species in 20,000 files, whole command", *cost)


def overlap():
    for name, sides in ("DESED", desed()), ("300,000 events", many_events(300_000, 30_000, 400)):
        ours, event = (seconds(*sides[:2], criterion=own) for own in ("overlap", "event"))
        yield within(f"The overlap criterion, {name}", ours, "the event criterion", event, 1.5)


def tagging():
    generator = np.random.default_rng(0)
    targets = generator.random((20_000, 527)) < 0.005
    logits = generator.standard_normal(targets.shape, np.float32) + 3 * targets - 4
    scores = (1 / (1 + np.exp(-logits))).astype(np.float32)
    return race(
        "Tagging, average precision, 20,000 clips x 527 classes",
        lambda: sam.evaluate(targets, scores, criterion="clip")["macro.average_precision"],
        "scikit-learn",
        lambda: average_precision_score(targets, scores),
        goal=2,
        tolerance=1e-9,
    )


def filters():
    ref, _, durations = desed()
    values, *names = arrays = simulated_scores(ref)
    truth, lengths = peer_reference(ref, durations), (1, 5, 11, 21)

    def ours():
        scores = sam.Scores(*arrays, hop=HOP)
        return sam.psds(ref, scores, clips=durations, try_filters=lengths).pi_psds

    def theirs():
        tables = [score_tables(median_filter(values, (1, n, 1)), *names) for n in lengths]
        # Its own call for filtered scores insists on a process for each.
        rocs = [intersection_based.psd_roc(own, *truth, **PSDS1)[1] for own in tables]
        curves = {
            name: [(*own[name], np.zeros_like(own[name][0])) for own in rocs] for name in rocs[0]
        }
        best = {name: merge_individual_rocs_into_overall_roc(own) for name, own in curves.items()}
        roc = intersection_based.multi_class_psd_roc_from_single_class_psd_rocs(best, 1, 100)
        return intersection_based.psds_from_psd_roc(*roc, 100)

    yield race("PSDS1 over four median filters (`pi_psds`)", ours, PEER, theirs, 30)

    tables = score_tables(*arrays)
    peer = timed(lambda: intersection_based.psds(tables, *truth, **PSDS1))[0]
    options = {"clips": durations, "try_filters": range(1, 41, 2)}
    for criterion in "segment", "event", "psds":
        tune = partial(sam.tune, ref, sam.Scores(*arrays, hop=HOP), None, criterion, **options)
        work = f"Tuning 20 filters, DESED scores, {criterion}"
        yield faster(work, timed(tune)[0], f"{PEER}, one PSDS1", peer, 1)


def per_clip():
    ref = pd.read_csv(SHARED / "audioset/validation.tsv.gz", sep="\t")
    clips = pd.read_csv(SHARED / "audioset/durations.tsv.gz", sep="\t")
    est = rated(ref.dropna())
    est = pd.concat([est, est.assign(event_label=np.roll(est["event_label"], 100))])
    for criterion in "event", "psds":
        cost = partial(seconds, ref, est, criterion=criterion, clips=clips, force=True)
        work = f"AudioSet with the incidence per-clip, {criterion}"
        yield within(work, cost(incidence="per-clip"), "no incidence", cost(), 1.5)


def absent_classes():
    ref, est, _ = desed()
    own = [*ref["event_label"].dropna().unique()]
    many, tenth = (
        seconds(ref, est, classes=own + [f"Species {index}" for index in range(size)])
        for size in (30_000, 3000)
    )
    return within("`classes=` with 30,000 absent classes", many, "a tenth of them", tenth, 13)


def regions():
    """Ten regions of 10 s in each file, with 5 s between them."""
    ref, est, _ = many_events(10**6, 100_000, 50)
    sides = ref.drop(columns="scene_label"), est
    number = pd.Series(range(100_000), sorted({*sides[0]["filename"], *sides[1]["filename"]}))
    table = pd.DataFrame({"filename": (number // 10).astype(str), "onset": number % 10 * 15.0})
    table["offset"] = table["onset"] + 10
    in_files = [
        side.assign(
            filename=side["filename"].map(table["filename"]),
            onset=side["onset"] + side["filename"].map(table["onset"]),
            offset=side["offset"] + side["filename"].map(table["onset"]),
        )
        for side in sides
    ]
    for criterion in "segment", "event":
        ours = seconds(*in_files, regions=table.reset_index(drop=True), criterion=criterion)
        in_clips = seconds(*sides, clips=10, criterion=criterion)
        work = f"A million events in 100,000 regions, {criterion}"
        yield within(work, ours, "the same events in clips", in_clips, 1.5)


def rows(folder):
    yield from regions()
    yield from confidences(folder)
    yield from overlap()
    yield tagging()
    yield from filters()
    yield from per_clip()
    yield absent_classes()
