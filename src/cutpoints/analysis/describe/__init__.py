"""The answers as they were given, without a model."""
