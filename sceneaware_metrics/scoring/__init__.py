"""From options, a reference and a system's output to checked counts.

The steps, in order:

1. `rules.resolve_options` checks the options and turns them into `Rules`.
2. `Reference` fixes which clips, classes and scenes are scored.
3. `alignment.align` matches the system's clips and labels to those of the reference.
4. `Detector` applies the post-processing, and gives detections or threshold sweeps.
5. `checks` refuses input that cannot be meant, and `Rules.criterion` counts hits and errors.
6. `Evaluation` holds the counts, from which every reported value follows.

`scorer.Scorer` runs steps 2 to 6. The loop in `submissions.py` reads each system's output, passes
it to the scorer, and wraps each evaluation in a `Result`. Rates such as F and HM are computed from
the counts when they are first read, in `Evaluation.totals`.
"""
