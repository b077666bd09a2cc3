"""Plain numerics on arrays: Newton's method, regression, splines, intervals, seeded draws."""
