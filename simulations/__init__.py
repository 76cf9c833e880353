"""Monte Carlo studies behind the figures in the docs."""
