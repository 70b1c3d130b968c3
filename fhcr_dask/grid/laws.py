"""From a grid's `[seats]` table to the law of one election."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.errors import InputError, suggest
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.prediction import Level
from fhcr_dask.decisions.seat_law import SeatLaw
from fhcr_dask.decisions.seat_rules import Plurality, SeatRule
from fhcr_dask.grid.seats import MOST_SEATS, LawSpec, SeatsSpec
from fhcr_dask.tables.labels import fold
from fhcr_dask.tables.seats import Seats, read_seats

_LEVELS: dict[str, Level] = {"nation": "nation", "group": "groups", "region": "regions"}


def seat_law(spec: SeatsSpec, catalog: Catalog, panel: Panel, vote: str | None, folder: Path) -> SeatLaw:
    """The law of a vote of the panel, or of a coming one (None if unnamed). Paths start at `folder`."""
    return build_law(resolve_law(spec, catalog, panel, vote, folder), catalog, panel)


def resolve_law(spec: SeatsSpec, catalog: Catalog, panel: Panel, vote: str | None, folder: Path) -> LawSpec:
    """The vote's law as plain data that needs no file, so that it can travel to a worker."""
    try:
        if panel.parties is None:
            raise InputError("seats need an election, but the results have no parties.")
        _check_votes(spec, panel, vote)
        law, source = spec.law(vote or _only_coming(spec.votes, panel)), "count"
        per: str | None = law.per
        if isinstance(law.count, str):
            source, path = law.count, folder / Path(law.count.replace("\\", "/")).expanduser()
            rows_are, tables = read_seats(path, per, MOST_SEATS)
            law, per = (
                law.model_copy(update={"count": _of_vote(tables, panel, vote, source)}),
                per or rows_are,
            )
        if per is None:
            per = "group" if law.total or isinstance(law.count, dict) else _usual_per(_rule(law, catalog))
        law = law.model_copy(update={"per": per})
        _check_districts(law, panel, vote, source)
    except InputError as error:
        raise InputError(f"[seats]: {error}") from error
    return law


def build_law(law: LawSpec, catalog: Catalog, panel: Panel) -> SeatLaw:
    assert law.per is not None and panel.parties is not None and not isinstance(law.count, str)
    districts = _districts(law, panel)
    places = {fold(name): place for place, name in enumerate(districts)}
    if isinstance(law.count, int):
        seats = np.full(len(districts), law.count)
    else:
        seats = np.zeros(len(districts), int)
        for name, number in law.count.items():
            seats[0 if law.per == "nation" else places[fold(name)]] += number
    counts_in = {places[fold(guest)]: places[fold(host)] for guest, host in law.counts_in.items()}
    seats[list(counts_in)] = 0
    seats[np.array(districts) == ""] = 0  # regions without a group count in the nation alone
    announced = [] if panel.predecessors is None else panel.predecessors.ravel().tolist()
    return SeatLaw(
        _rule(law, catalog),
        _LEVELS[law.per],
        tuple(districts),
        tuple(seats.tolist()),
        newcomer_seats=law.count if isinstance(law.count, int) else 0,
        shared_seats=law.total or 0,
        counts_in=counts_in,
        threshold=law.threshold / 100,
        thresholds={
            name: share / 100 for name, share in (law.thresholds | dict.fromkeys(law.exempt, 0)).items()
        },
        local_threshold=law.threshold_per == "group",
        others=None if law.others is None else tuple(law.others),
        coalitions=law.coalitions,
        known_parties=tuple(dict.fromkeys([*panel.parties.tolist(), *announced])),
    )


def _rule(law: LawSpec, catalog: Catalog) -> SeatRule:
    entry = catalog.find("seat_rules", law.rule)
    try:
        return entry.load()()
    except TypeError as error:
        raise InputError(f"the seat rule {entry.name} needs a default for each field: {error}") from error


def _usual_per(rule: SeatRule) -> str:
    return "region" if isinstance(rule, Plurality) else "nation"


def _districts(law: LawSpec, panel: Panel) -> list[str]:
    return (
        ["nation"]
        if law.per == "nation"
        else (panel.group_names if law.per == "group" else panel.regions).tolist()
    )


def _check_votes(spec: SeatsSpec, panel: Panel, vote: str | None) -> None:
    """Refuse what looks like a misspelt id, for which this vote would go without its own law."""
    if vote is None or fold(vote) in map(fold, spec.votes):
        return
    past = set(map(fold, panel.votes.tolist()))
    for name in spec.votes:
        if fold(name) not in past and (fold(vote) not in past or _digits(name) == _digits(vote)):
            raise InputError(
                f'votes: there is no vote "{name}". Did you mean "{vote}"? If not, give that an empty table.'
            )


def _digits(text: str) -> list[str]:
    return sorted(filter(str.isdigit, text))


def _only_coming(named: Mapping[str, object] | Seats, panel: Panel) -> str | None:
    """Returns that name no vote are of the one that the data do not hold yet."""
    past = set(map(fold, panel.votes.tolist()))
    coming = [vote for vote in named if vote and fold(vote) not in past]
    if len(coming) > 1:
        raise InputError(
            f'the returns could be of "{coming[0]}" or "{coming[1]}". Give them a column "vote".'
        )
    return coming[0] if coming else None


def _of_vote(tables: Seats, panel: Panel, vote: str | None, source: str) -> dict[str, int]:
    wanted = fold(vote or _only_coming(tables, panel) or "")
    own = next((table for name, table in tables.items() if name and fold(name) == wanted), {})
    if not own and None not in tables:
        which = f'vote "{vote}"' if vote else "the coming vote"
        raise InputError(f"{source} has no row for {which}. Add its rows, or rows with no vote for any vote.")
    return tables.get(None, {}) | own


def _check_districts(law: LawSpec, panel: Panel, vote: str | None, source: str) -> None:
    if law.per == "group" and panel.groups is None:
        raise InputError('per = "group" needs a group for each region, which the data lack.')
    if law.counts_in and law.per == "nation":
        raise InputError('counts_in needs per = "group" or "region".')
    if law.threshold_per == "group" and law.per != "group":
        raise InputError('threshold_per = "group" needs per = "group".')
    if law.per == "nation":
        return
    districts = _districts(law, panel)
    known, guests = set(map(fold, districts)), set(map(fold, law.counts_in))
    table = law.count if isinstance(law.count, dict) else {}
    for key, names in ((source, table), ("counts_in", [*law.counts_in, *law.counts_in.values()])):
        for name in names:
            if fold(name) not in known:
                raise InputError(f'{key}: {law.per} "{name}" is not in the data.{suggest(name, districts)}')
    for guest, host in law.counts_in.items():
        if fold(host) in guests:
            raise InputError(f'counts_in: "{guest}" counts in "{host}", which itself counts elsewhere.')
    for name, seats in table.items():
        if seats and fold(name) in guests:
            raise InputError(f'{source}: "{name}" has seats, but counts_in gives its votes to another.')
    if isinstance(law.count, dict):
        covered = {"", *guests, *map(fold, table)}
        for name in _taking_part(law, panel, vote):
            if fold(name) not in covered:
                raise InputError(
                    f'{source} has no seats for {law.per} "{name}"'
                    + (f' in vote "{vote}"' if vote else "")
                    + ". Add it, with 0 if it has none, or say in counts_in where its votes go."
                )


def _taking_part(law: LawSpec, panel: Panel, vote: str | None) -> list[str]:
    """The districts of that vote or, for a coming one, of the last."""
    votes = panel.votes.tolist()
    present = panel.present[:, votes.index(vote) if vote in votes else -1]
    labels = panel.regions if law.per == "region" or panel.groups is None else panel.groups
    return np.unique(labels[present]).tolist()
