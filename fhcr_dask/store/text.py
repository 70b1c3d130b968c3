"""Tables as CSV in which users' text stays text."""

import pandas as pd


def csv_bytes(frame: pd.DataFrame) -> bytes:
    return without_formulas(frame).to_csv(index=False, lineterminator="\n").encode()


def without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    text = frame.select_dtypes(exclude=["number", "bool", "datetime"]).columns
    risky = [name for name in text if any(_as_text(cell) is not cell for cell in set(frame[name].tolist()))]
    safe = frame.assign(**{name: frame[name].astype(object).map(_as_text) for name in risky})
    return safe.rename(columns=_as_text)


def _as_text(value: object) -> object:
    return (
        f"'{value}"
        if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        else value
    )
