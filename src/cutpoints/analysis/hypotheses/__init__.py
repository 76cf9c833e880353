"""Tests of a model's terms, and profile intervals."""
