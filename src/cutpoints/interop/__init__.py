"""Results in the forms that other packages read."""
