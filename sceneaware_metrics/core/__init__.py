"""The basic types and formulas: times, events, scores and counts. Nothing here reads files."""
