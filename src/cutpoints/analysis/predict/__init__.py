"""What a model says of given people."""
