"""A live forecast as a page and as text."""
