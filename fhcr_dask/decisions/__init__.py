"""From possible final results to what they decide."""
