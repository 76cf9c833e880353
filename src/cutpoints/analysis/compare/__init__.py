"""Several models of the same answers."""
