"""Comparisons between people and groups that allow for where each puts the cut points."""
