"""Tools for the manual in docs/: running its examples, and generating its API reference."""
