"""Files to frames, answer columns to ordered codes, formulas to matrices."""
