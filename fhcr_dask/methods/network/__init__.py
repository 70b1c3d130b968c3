"""The wider field of network regression, to compare against. docs/field.md states each choice."""
