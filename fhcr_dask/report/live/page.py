"""The live page: static files that ask no other host for anything."""

import datetime as dt
from functools import cache
from typing import Any

import jinja2
import numpy as np

from fhcr_dask.core.panel import Panel
from fhcr_dask.core.turnout import sizes
from fhcr_dask.report import vega
from fhcr_dask.report.live import words

_LARGEST_OPEN = 8


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("fhcr_dask.report.live"), autoescape=True)
    environment.filters["time"] = lambda text: f"{dt.datetime.fromisoformat(text):%Y-%m-%d %H:%M %z}"
    environment.tests["final"] = words.is_final
    return environment


def page_files(state: dict[str, Any], panel: Panel) -> dict[str, bytes]:
    """Each file's content by its path, from the content of forecast.json."""
    size, votes = sizes(panel), []
    by_size = np.argsort(-size, kind="stable").tolist()
    places = [] if panel.coordinates is None else np.column_stack([panel.coordinates, size]).tolist()
    for vote in state["votes"]:
        history = [point for point in state["history"] if point["vote"] == vote["vote"]]
        still_out = [region for row in by_size if (region := vote["regions"][row])["status"] == "predicted"]
        dots = [region | {"at": at} for region, at in zip(vote["regions"], places, strict=False)]
        votes.append(vote | {"history": history, "dots": dots, "still_out": still_out[:_LARGEST_OPEN]})
    page = _environment().get_template("page.html").render(state, votes=votes, panel=panel, words=words)
    script = vega.library() + _environment().get_template("page.js").render()
    return {"page.js": script.encode(), "index.html": page.encode()}
