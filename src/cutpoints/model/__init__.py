"""A specification, its prepared data, its parameters and their priors."""
