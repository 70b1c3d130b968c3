"""One vote's count, once its returns have been screened."""

from dataclasses import dataclass

import numpy as np

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.count import Count, State
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.evidence import PartialCounts
from fhcr_dask.core.method import Training
from fhcr_dask.core.panel import NO_GROUP
from fhcr_dask.core.turnout import usual_turnout
from fhcr_dask.counting.flags import SLIPPED, TOO_FEW, TOO_MANY, UNKNOWN, UNUSUAL, Screening
from fhcr_dask.counting.instalments import comes_in_parts, may_be_unfinished
from fhcr_dask.counting.party_flags import screen_parties
from fhcr_dask.counting.places import Places
from fhcr_dask.counting.share_flags import screen_shares
from fhcr_dask.counting.states import retired, stated
from fhcr_dask.counting.vote_numbers import VoteNumbers, vote_numbers
from fhcr_dask.methods.screening import ScreeningModel

_SCREENING_VOTES = 3  # that it takes to tell how regions vary
_UNLISTED = 0.3  # of the regions
_LARGE = 0.025  # of the nation's votes
_INSTALMENTS = 3  # so many short returns are no slips: the source reports regions in parts


@dataclass(frozen=True, eq=False)
class Screened:
    """A flagged return counts as reported, but one with an implausible number of votes is not complete."""

    places: Places
    screening: Screening
    count: Count
    features: Array  # of the vote; NaN where not given
    is_confirmed: bool  # whether the source itself calls every return final


def screened(
    training: Training,
    places: Places,
    features: Array,
    lists_all: bool = False,
    is_final: bool | None = None,
    earlier: PartialCounts | None = None,
) -> Screened:
    """`is_final` is what the source says of the whole vote, if anything; `earlier` its last `readings`."""
    panel, state = training.panel, stated(training, places, lists_all, is_final)
    if (state[: panel.n_regions] == State.ABSENT).all():
        raise InputError("no region has cast a vote, and none is still open.")
    if lists_all:
        _check_listing(training, places)
    complete = np.flatnonzero(state[: panel.n_regions] == State.COMPLETE)
    numbers = vote_numbers(training, places, complete)
    is_confirmed = places.is_confirmed | bool(is_final)
    found = _screening(
        training, places, complete, numbers, numbers.is_short & ~is_confirmed & (state == State.COMPLETE)
    )

    if (state <= State.PARTIAL).any():  # a batch that is added twice brings a region to "100%" too
        is_overcounted = numbers.is_high & (places.part >= 1) & (places.final != 1)
        found.flag[is_overcounted & (found.flag == "")] = UNUSUAL

    found.flag[_unexplained(training, places, state) & ~is_confirmed] = UNKNOWN

    is_impossible = np.isin(found.flag, [SLIPPED, TOO_MANY])
    suspect = is_impossible | (found.flag == TOO_FEW)
    if not (state <= State.PARTIAL).any():
        suspect &= ~is_confirmed
        suspect &= not numbers.is_natural(suspect, np.nansum(places.valid[panel.n_regions :]))
    state[suspect] = np.where(is_impossible[suspect], State.OPEN, State.PARTIAL)

    part = np.where((places.final == 1) | suspect, np.nan, places.part)
    is_silent = np.isnan(places.part) & np.isnan(places.final) & (places.valid > 0) & ~is_confirmed
    is_unsure = None
    if (state <= State.PARTIAL).any() and comes_in_parts(numbers, is_silent, earlier):
        part[is_silent & (state == State.COMPLETE)] = 1  # and so it may still grow
        is_unsure = is_silent & may_be_unfinished(training, numbers)

    has_counts = not np.isnan(places.valid).all()
    usual_features = panel.vote_features.mean(0) if panel.n_votes else 0
    count = Count(
        panel.n_regions,
        state,
        places.group,
        np.where((state == State.OPEN)[:, None], np.nan, places.values),
        np.where(np.isnan(features), usual_features, features)[None],
        places.valid[:, None] if has_counts else None,
        places.eligible[:, None] if has_counts else None,
        distrusted=is_impossible | (found.flag == UNUSUAL),
        ballot=places.ballot,
        part=part,
        unsure=is_unsure,
    )
    return Screened(places, found, count.after(earlier), features, bool(is_confirmed[count.has_votes].all()))


def prepare_screening(training: Training) -> None:
    """Fit or load now what the first returns would wait for."""
    if training.panel.parties is None and training.panel.n_votes >= _SCREENING_VOTES:
        training[ScreeningModel()]


def _check_listing(training: Training, places: Places) -> None:
    """A source that lists all regions may lack a few that have merged, but no group and no large part."""
    panel, regions = training.panel, slice(training.panel.n_regions)
    is_due = ~training.once(retired) & ~places.is_replaced[regions]
    lacking = is_due & ~places.is_listed[regions]
    groups = np.setdiff1d(places.group[regions][lacking], [-1, *places.group[places.is_listed]])
    if names := [name for name in places.group_names[groups] if name != NO_GROUP]:
        raise InputError(f'the source lists no region of "{names[0]}".')
    if lacking.sum() > _UNLISTED * is_due.sum() + len(places.region) - panel.n_regions:
        raise InputError(f"the source lacks {lacking.sum():,} of the {is_due.sum():,} regions.")


def _unexplained(training: Training, places: Places, state: Array) -> Array:
    """Large newcomers that took no region's place. Such a row may be a subtotal that does not add up."""
    regions, usual = training.panel.n_regions, training.once(usual_turnout)
    is_large, has_votes = np.zeros(len(state), bool), places.valid[:regions] > 0
    if len(state) > regions and has_votes.any():
        per_vote = usual[has_votes].sum() / places.valid[:regions][has_votes].sum()
        vacated = usual[(state[:regions] == State.ABSENT) & ~training.once(retired)].sum()
        is_large[regions:] = per_vote * places.valid[regions:] > _LARGE * usual.sum() + 1.5 * vacated
    return is_large


def _screening(
    training: Training, places: Places, rows: Array, numbers: VoteNumbers, is_short: Array
) -> Screening:
    found = Screening.clean(places.values)
    found.expected_valid = numbers.expected
    is_too_many = (places.valid > places.eligible) & (np.arange(len(is_short)) < training.panel.n_regions)
    rows = rows[~is_too_many[rows] & ~(is_short[rows] & (is_short.sum() >= _INSTALMENTS))]
    if places.ballot is not None:
        screen_parties(places, rows, found)
    elif training.panel.n_votes >= _SCREENING_VOTES and len(rows):
        screen_shares(training, places, rows, numbers, found)
    found.flag[is_short & (found.flag != SLIPPED)] = TOO_FEW
    found.flag[numbers.is_inflated] = SLIPPED
    found.flag[is_too_many] = TOO_MANY
    return found
