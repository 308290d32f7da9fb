"""Exact scores over all thresholds of frame scores, one class at a time."""
