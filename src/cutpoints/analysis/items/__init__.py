"""Analyses of items that measure one trait."""
