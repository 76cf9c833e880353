"""The study of known truth behind docs/known-truth.md. Run it with `python -m simulations`."""
