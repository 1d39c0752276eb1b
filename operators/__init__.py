"""Pure functions: unit maps, values, scores, constraints, merge, residual and stop."""
