"""Scoring batch by batch, without keeping all frame scores in memory."""
