"""The types that every layer shares. NumPy and SciPy only."""
