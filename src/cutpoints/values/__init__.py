"""What labels and codes mean, apart from any table: spellings, scales and non-answers."""
