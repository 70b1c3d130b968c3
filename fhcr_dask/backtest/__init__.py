"""Reveal orders, scores and summaries."""
