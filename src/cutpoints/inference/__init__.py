"""Optimisers, covariances, priors and samplers. They know a likelihood, not a model."""
