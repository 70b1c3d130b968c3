import io

import pandas as pd


def frame(text):
    """A table from CSV in which " | " separates the rows."""
    return pd.read_csv(io.StringIO(text.replace(" | ", "\n")), dtype=str, keep_default_na=False)
