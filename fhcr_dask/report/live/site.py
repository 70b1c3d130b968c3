"""The live page as static files, which ask no other host for anything."""

from collections.abc import Iterator
from pathlib import Path

import jinja2

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.page import PageSpec
from fhcr_dask.report import vega
from fhcr_dask.report.live import data, labels
from fhcr_dask.report.live.boundaries import read_boundaries
from fhcr_dask.report.live.places import Record
from fhcr_dask.report.live.scripts import Files, json_of, lasting_script, script
from fhcr_dask.report.live.spreadsheets import flat_file, national_table
from fhcr_dask.report.live.vote_files import VoteFiles
from fhcr_dask.tables.labels import fold

PAGE = "index.html"
# The files of browser/ are joined in this order, because a page opened from disk may not import modules.
_MODULES = "words dom load status places summary tables search panels charts history map main"
_STATUS = ("checked", "stopped", "interval", "data_time", "day", "problem", "problem_kind", "problem_since")


class Site:
    """Settings are checked and boundaries read at once, so that a mistake shows before the count begins."""

    def __init__(self, panel: Panel, spec: PageSpec | None = None, folder: Path = Path()) -> None:
        self.panel, self.spec = panel, spec or PageSpec()
        library, self._static = lasting_script("vega", True, code=vega.library().encode())
        boundaries = {}
        for level, outlines in _outlines(panel, self.spec, folder):
            boundaries[level], files = lasting_script("outlines", outlines)
            self._static |= files
        self._settings = {
            "title": self.spec.title,
            "language": self.spec.language,
            "locale": self.spec.number_format or self.spec.language,
            "words": labels.page_words(self.spec),
            "credit": "; ".join(filter(None, [panel.credit, self.spec.credit])),
            "synthetic": panel.synthetic,
            "shard": data.SHARD,
            "theme": vega.THEME,
            "vega": library,
            "boundaries": boundaries,
        }
        self._template = _template()
        self._votes: list[VoteFiles] = []
        self._published: Files = {}

    def changes(self, state: Record) -> Files:
        """The files that differ since the last call, from the content of forecast.json.

        Write them in order: a file comes after those that it names.
        """
        self._votes = [self._vote_files(vote, state["history"]) for vote in state["votes"]]
        latest = {key: state.get(key) for key in _STATUS} | {
            "time_zone": self.spec.time_zone or state.get("time_zone"),
            "notes": [*state["notes"], *labels.unused_names(self.spec, state["votes"])],
            "votes": (summaries := [vote.summary for vote in self._votes]),
        }
        json = json_of(latest)
        files = {
            **self._static,
            **{path: content for vote in self._votes for path, content in vote.files.items()},
            **flat_file("national", national_table(summaries), self.panel),
            **script("latest", json),
            PAGE: self._template.render(settings=self._settings, latest=json.decode()).encode(),
        }
        published, self._published = self._published, files
        return {path: content for path, content in files.items() if content != published.get(path)}

    def _vote_files(self, vote: Record, history: list[Record]) -> VoteFiles:
        own_history = [point for point in history if point["vote"] == vote["vote"]]
        fresh = VoteFiles(vote, own_history, self.panel, self.spec)
        return next((made for made in self._votes if made == fresh), fresh)


def _outlines(panel: Panel, spec: PageSpec, folder: Path) -> Iterator[tuple[str, Record]]:
    region_names = panel.regions if panel.region_names is None else panel.region_names
    regions = dict(zip(panel.regions.tolist(), region_names.tolist(), strict=True))
    group_names = labels.by_folded_id(spec.groups)
    titled = zip(panel.group_names.tolist(), panel.titled_groups, strict=True)
    groups = {group: group_names.get(fold(group), title) for group, title in titled}
    for level, file, names, id_property in (
        ("regions", spec.boundaries, regions, spec.boundary_id),
        ("groups", spec.group_boundaries, groups, spec.group_boundary_id),
    ):
        if file and not names:
            raise InputError(f"page: {file} is to show {level}, but the data have none.")
        if file:
            yield (
                level,
                read_boundaries(folder / Path(file.replace("\\", "/")).expanduser(), names, id_property),
            )


def _template() -> jinja2.Template:
    loader = jinja2.PackageLoader("fhcr_dask.report.live", "browser")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    modules = "\n".join(loader.get_source(environment, f"{name}.js")[0] for name in _MODULES.split())
    code = f'(() => {{\n"use strict";\n{modules}\n}})();'
    return environment.get_template(PAGE, globals={"script": code, "script_hash": vega.script_hash(code)})
