"""The live page as static files, which ask no other host for anything.

Data come as scripts that call `receive`, because a page that is opened from disk may not fetch JSON.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup
from pydantic_core import to_json

from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.page import PageSpec
from fhcr_dask.report import vega
from fhcr_dask.report.live import data, labels
from fhcr_dask.report.live.boundaries import read_boundaries
from fhcr_dask.report.live.places import Places, Record
from fhcr_dask.report.live.spreadsheets import national_table, places_table
from fhcr_dask.store.text import csv_bytes
from fhcr_dask.tables.labels import fold

PAGE, SCRIPTS, TABLES = "index.html", "page", "csv"
_MODULES = "words dom load status places summary tables search panels charts history map main".split()  # noqa: SIM905
_STATUS = ("checked", "stopped", "interval", "data_time", "day", "problem", "problem_kind", "problem_since")
Files = dict[str, bytes]


class Site:
    """Settings are checked and boundaries read at once, so that a mistake shows before the count begins."""

    def __init__(self, panel: Panel, spec: PageSpec | None = None, folder: Path = Path()) -> None:
        self.panel, self.spec = panel, spec or PageSpec()
        self._static: Files = {}
        self._published: Files = {}
        self._settings = {
            "title": self.spec.title,
            "language": self.spec.language,
            "locale": self.spec.number_format or self.spec.language,
            "words": labels.page_words(self.spec),
            "credit": "; ".join(filter(None, [panel.credit, self.spec.credit])),
            "synthetic": panel.synthetic,
            "shard": data.SHARD,
            "theme": vega.THEME,
            "boundaries": dict(self._boundaries(folder)),
        }
        library = vega.library().encode()
        self._settings["vega"] = name = f"vega-{_version(library)}"
        self._static[f"{SCRIPTS}/{name}.js"] = library + b";" + _script(name, "", b"true")

        loader = jinja2.PackageLoader("fhcr_dask.report.live", "browser")
        environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        script = "\n".join(loader.get_source(environment, f"{module}.js")[0] for module in _MODULES)
        script = f'(() => {{\n"use strict";\n{script}\n}})();'
        constants = {"script": script, "script_hash": vega.script_hash(script)}
        self._template = environment.get_template("index.html", globals=constants)

    def _boundaries(self, folder: Path) -> Iterator[tuple[str, str]]:
        spec, panel = self.spec, self.panel
        regions = panel.regions if panel.region_names is None else panel.region_names
        names = labels.by_folded_id(spec.groups)
        levels = {
            "regions": (spec.boundaries, spec.boundary_id, dict(zip(panel.regions, regions, strict=True))),
            "groups": (
                spec.group_boundaries,
                spec.group_boundary_id,
                {group: names.get(fold(group), group) for group in panel.group_names.tolist()},
            ),
        }
        for level, (file, id_property, places) in levels.items():
            if file:
                path = folder / Path(file.replace("\\", "/")).expanduser()
                yield (
                    level,
                    _add_lasting(self._static, "outlines", read_boundaries(path, places, id_property)),
                )

    def changes(self, state: Record) -> Files:
        """The files that differ since the last call, from the content of forecast.json.

        Write them in order: a file comes after those that it names.
        """
        files = dict(self._static)
        votes = [self._add_vote(files, vote, state["history"]) for vote in state["votes"]]
        files[f"{TABLES}/national.csv"] = self._csv(national_table(votes))
        latest = {key: state.get(key) for key in _STATUS} | {
            "time_zone": self.spec.time_zone or state.get("time_zone"),
            "notes": [*state["notes"], *labels.unused_names(self.spec, state["votes"])],
            "votes": votes,
        }
        files[f"{SCRIPTS}/latest.js"] = _script("latest", "", _json(latest))
        inline = Markup(_json(latest).decode().replace("<", r"\u003c"))
        files[PAGE] = self._template.render(settings=self._settings, latest=inline, votes=votes).encode()
        published, self._published = self._published, files
        return {path: content for path, content in files.items() if content != published.get(path)}

    def _add_vote(self, files: Files, vote: Record, history: list[Record]) -> Record:
        """Add a vote's own files, and give what the first screen needs of it."""
        address, is_share = labels.address(vote["vote"]), vote["unit"] == "percent"
        history = [point for point in history if point["vote"] == vote["vote"]]
        levels = {level: Places.of(vote, level) for level in ("regions", "groups")}
        groups, names = levels["groups"].facts, labels.by_folded_id(self.spec.groups)
        groups["name"] = [names.get(fold(group.id), group.name) for group in groups.itertuples()]

        shared = {"directory": _add_lasting(files, "places", data.directory(levels, self.panel))}
        overview = shared | {"history": data.history(history), "flags": vote["flags"]}
        contents = {}
        for level, places in levels.items():
            overview[level] = data.overview(places, is_share)
            files[f"{TABLES}/{address}/{level}.csv"] = self._csv(places_table(places, level))
            for number, shard in enumerate(data.shards(places)):
                contents[f"{address}/{level}-{number}"] = _json(shared | shard)
        files[f"{TABLES}/{address}/history.csv"] = self._csv(pd.DataFrame(history))
        contents[f"{address}/overview"] = _json(overview)
        version = _version(b"".join(contents.values()))
        files |= {f"{SCRIPTS}/{name}.js": _script(name, version, json) for name, json in contents.items()}

        title = labels.by_folded_id(self.spec.votes).get(fold(vote["vote"])) or vote["national"].get("title")
        return {key: vote[key] for key in ("vote", "method", "unit", "national")} | {
            "title": title or vote["vote"],
            "address": address,
            "version": version,
            "parties": labels.styled_parties(vote.get("parties", []), self.spec),
            "coalitions": vote.get("coalitions", []),
            "doubts": len({(flag.get("region"), flag.get("group")) for flag in vote["flags"]}),
        }

    def _csv(self, table: pd.DataFrame) -> bytes:
        return csv_bytes((table.assign(data=self.panel.label) if self.panel.synthetic else table).round(4))


def _json(content: Any) -> bytes:
    return to_json(content, inf_nan_mode="null")


def _version(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _script(name: str, version: str, json: bytes) -> bytes:
    return b'receive("%b", "%b", %b);\n' % (name.encode(), version.encode(), json)


def _add_lasting(files: Files, kind: str, content: Record) -> str:
    """Add a file that is named after its content, so that no reader loads it twice. Returns the name."""
    json = _json(content)
    name = f"{kind}-{_version(json)}"
    files[f"{SCRIPTS}/{name}.js"] = _script(name, "", json)
    return name
