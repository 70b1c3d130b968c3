"""Vega-Lite for every page and export: the theme, the library that pages carry, and SVG and PDF.

Pages draw in the browser, because starting the library here takes longer than writing a whole page.
Users' text belongs in a spec's data, scale domains and title, never in a field's name or an expression.
"""

import base64
import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

from platformdirs import user_cache_path

Spec = dict[str, Any]

PAPER, INK, FAINT, RULE, GREY = "#ffffff", "#1b2330", "#5d6878", "#e2e6ec", "#9aa3b0"
SERIES = ("#1565c0", "#d9660b", "#12876f", "#b5359c", "#8a7400", "#5b6470", "#c62f3e", "#0b8fb3", "#6b4fc9")
BLUES = ("#123f7d", "#1f5fae", "#6ea3dc", "#a3c5ea", "#cbdff4", "#e4eef9", "#f5f8fc")
FIRES = ("#f7dc9b", "#f5bb5c", "#ef913c", "#dd602c", "#b3322b", "#701433")
_IN_THE_DARK = {
    (PAPER, INK, FAINT, RULE, GREY): "#171c24 #e6eaf0 #9ca7b6 #2c3441 #687384",
    SERIES: "#62a8f7 #f79a4a #3fc5a5 #e583d1 #d6c14a #a9b2bf #f5747f #5fd0ee #a995f5",
    BLUES: "#b4d6ff #79b2f5 #33669f #2a507d #243d5c #1f2f44 #1b2431",
    FIRES: "#4a2c52 #7d3260 #b93f55 #e86a3c #f9a93a #fbe98a",
}
# Charts are drawn in the light colours. A page puts these rules under `prefers-color-scheme: dark`.
DARK_STYLE = "\n".join(
    f'[fill="{light}"] {{ fill: {dark} }} [stroke="{light}"] {{ stroke: {dark} }}'
    for lights, darks in _IN_THE_DARK.items()
    for light, dark in zip(lights, darks.split(), strict=True)
)

_LETTERING = {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal", "titleColor": FAINT}
THEME: Spec = {
    "font": "Helvetica, Arial, 'Liberation Sans', sans-serif",
    "background": None,
    "view": {"stroke": None},
    "axis": _LETTERING
    | {"labelColor": FAINT, "gridColor": RULE, "tickColor": GREY, "domain": False, "labelSeparation": 5},
    "legend": _LETTERING
    | {"labelColor": INK, "orient": "bottom", "direction": "vertical", "labelLimit": 600, "symbolOpacity": 1},
    "title": {"anchor": "start", "color": INK, "subtitleColor": FAINT, "fontSize": 14, "offset": 12},
}


@cache
def library() -> str:
    """A script that defines `vegaEmbed`, `vega` and `vegaLite`. Bundling takes over a second, so it is kept.

    Embed with `ast: true`, so that the page's policy need not allow `eval`.
    """
    kept = user_cache_path("fhcr-dask") / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text("utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError):  # a read-only home costs only time
        kept.parent.mkdir(parents=True, exist_ok=True)
        (draft := Path(f"{kept}.{uuid4().hex}")).write_text(script, "utf-8")
        draft.replace(kept)
    return script


def script_hash(script: str) -> str:
    """What a Content-Security-Policy lists to allow this inline script and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def svg_of(spec: Spec) -> str:
    """The chart on white. It may load no data from anywhere."""
    import vl_convert

    return vl_convert.vegalite_to_svg(spec | {"background": PAPER}, config=THEME, allowed_base_urls=[])


def pdf_of(svg: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_pdf(svg)
