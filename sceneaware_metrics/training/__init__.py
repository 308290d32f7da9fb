"""The papers' systems: audio in, predictions out. Needs the `train` extra."""
