"""The live page: one static file that asks for nothing else."""

import base64
import datetime as dt
import hashlib
from functools import cache
from typing import Any

import jinja2
import numpy as np

from fhcr_dask.core.panel import Panel
from fhcr_dask.core.turnout import sizes
from fhcr_dask.report.live import drawing, words

REFRESH_SECONDS = 30
_LARGEST_OPEN = 8


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fhcr_dask.report.live"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = environment.get_template("age.js").render()
    mark = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.filters["time"] = lambda text: f"{dt.datetime.fromisoformat(text):%Y-%m-%d %H:%M %z}"
    environment.tests["final"] = words.is_final
    constants = {"script": script, "script_hash": mark, "words": words, "refresh": REFRESH_SECONDS}
    return environment.get_template("page.html", globals=constants)


def render_page(state: dict[str, Any], panel: Panel) -> str:
    """From the content of forecast.json."""
    by_size = np.argsort(-sizes(panel), kind="stable").tolist()
    votes = []
    for vote in state["votes"]:
        history = [point for point in state["history"] if point["vote"] == vote["vote"]]
        still_out = [region for row in by_size if (region := vote["regions"][row])["status"] == "predicted"]
        drawn = {
            "chart": drawing.chart(history, panel.outcome.is_bounded),
            "map": drawing.dot_map(vote["regions"], panel),
            "still_out": still_out[:_LARGEST_OPEN],
        }
        votes.append(vote | drawn)
    return _template().render(state | {"votes": votes, "panel": panel})
