"""Covariances of a fit, each with the distribution that goes with its tests."""
