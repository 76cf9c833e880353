"""The public models and results: thin fronts over the other layers."""
