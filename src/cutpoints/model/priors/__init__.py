"""The default prior, and those that the user chooses."""
