"""One vote's files, and what the first screen needs of it."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from fhcr_dask.core.panel import Panel
from fhcr_dask.grid.page import PageSpec
from fhcr_dask.report.live import data, labels
from fhcr_dask.report.live.places import PlaceColumns, Record
from fhcr_dask.report.live.scripts import Files, json_of, lasting_script, script, version_of
from fhcr_dask.report.live.spreadsheets import flat_file, places_table
from fhcr_dask.tables.labels import fold


@dataclass(frozen=True)
class VoteFiles:
    """Two are equal if they would give the same files, so that a poll with no news costs nothing."""

    vote: Record
    history: list[Record]
    panel: Panel = field(compare=False)
    spec: PageSpec = field(compare=False)

    @cached_property
    def address(self) -> str:
        return labels.address(self.vote["vote"])

    @cached_property
    def summary(self) -> Record:
        vote, titles = self.vote, labels.by_folded_id(self.spec.votes)
        return {key: vote[key] for key in ("vote", "method", "unit", "national")} | {
            "title": titles.get(fold(vote["vote"])) or vote["national"]["title"] or vote["vote"],
            "address": self.address,
            "version": self._version,
            "parties": labels.styled_parties(vote.get("parties", []), self.history, self.spec),
            "coalitions": vote.get("coalitions", []),
            "doubts": len(vote["flags"]),
        }

    @cached_property
    def files(self) -> Files:
        files = dict(self._directory[1])
        tables = {level: places_table(places, level) for level, places in self._levels.items()}
        for name, table in (tables | {"history": pd.DataFrame(self.history)}).items():
            files |= flat_file(f"{self.address}/{name}", table, self.panel)
        for name, json in self._contents.items():
            files |= script(f"{self.address}/{name}", json, self._version)
        return files

    @cached_property
    def _levels(self) -> dict[str, PlaceColumns]:
        levels = {level: PlaceColumns.of(self.vote, level) for level in ("regions", "groups")}
        groups, names = levels["groups"].facts, labels.by_folded_id(self.spec.groups)
        groups["name"] = [names.get(fold(group.id), group.name) for group in groups.itertuples()]
        return levels

    @cached_property
    def _directory(self) -> tuple[str, Files]:
        return lasting_script("places", data.directory(self._levels, self.panel))

    @cached_property
    def _contents(self) -> dict[str, bytes]:
        """Each names the directory that its rows follow, so that no figure is shown for the wrong place."""
        shared, contents = {"directory": self._directory[0]}, {}
        overview = shared | {"history": data.history(self.history), "flags": self.vote["flags"]}
        for level, places in self._levels.items():
            overview[level] = data.overview(places, is_share=self.vote["unit"] == "percent")
            for number, shard in enumerate(data.shards(places)):
                contents[f"{level}-{number}"] = json_of(shared | shard)
        return contents | {"overview": json_of(overview)}

    @cached_property
    def _version(self) -> str:
        return version_of(b"".join(self._contents.values()))
