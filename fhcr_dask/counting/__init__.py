"""From a source's returns to a `Count` and its `Totals`, for live forecasts and recorded nights alike."""
