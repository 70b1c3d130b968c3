"""Built-in, stored and user data, each read into a `Panel`."""
