"""Predictions, effects, residuals, comparisons and hypothesis tests."""
