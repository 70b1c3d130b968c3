"""Forecasts on voting day: from returns or a feed to estimates, flags and a live page."""
