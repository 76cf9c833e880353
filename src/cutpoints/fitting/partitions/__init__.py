"""Fitting a table that is too large for memory."""
