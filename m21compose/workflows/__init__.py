"""Compare, trace and compose, and the results that they return."""
