"""All that is particular to Switzerland."""
