"""A frozen specification, and the bare estimate or draws that come back from it."""
