"""Train and score the systems of the papers. This package needs the `train` extra."""
