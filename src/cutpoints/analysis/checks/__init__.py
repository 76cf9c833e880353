"""A model set against its own data."""
