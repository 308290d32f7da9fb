"""Challenges: rules files, their parts, and the check of a submission."""
