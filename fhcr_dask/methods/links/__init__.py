"""Link sets: a score, a selection and a weighting."""
