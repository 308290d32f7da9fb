"""Uncertainty, from scoring the same counts again under other clip weights."""
