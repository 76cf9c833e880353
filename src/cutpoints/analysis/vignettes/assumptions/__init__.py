"""Tests of what anchoring vignettes assume, and of whether reporting differs at all."""
