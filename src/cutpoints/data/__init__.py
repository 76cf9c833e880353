"""Answer columns to ordered codes, formulas to matrices."""
