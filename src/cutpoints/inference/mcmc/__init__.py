"""Samplers, and the diagnostics of their draws."""
