"""Links, threshold forms, equations and group integrals. Arrays only, no pandas."""
