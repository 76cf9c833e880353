"""Average effects of a variable on the probability of each answer."""
