"""Built-in and public data sets, and their feeds."""
