"""The rules against votelib, a published package, and against a plain count in exact fractions."""

import warnings
from fractions import Fraction

import numpy as np
import pytest
from votelib.evaluate.core import Tie
from votelib.evaluate.proportional import HighestAverages, LargestRemainder

from fhcr_dask import highest_averages, largest_remainders, whole_quotas
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.decisions.seat_rules import Contest

PUBLISHED = {
    "dhondt": HighestAverages("d_hondt"),
    "sainte-lague": HighestAverages("sainte_lague"),
    "hare": LargestRemainder("hare"),
    "droop": LargestRemainder("droop"),
    "imperiali": LargestRemainder("imperiali", on_overaward="subtract"),
}


def allocate(rule, votes, seats):
    contest = Contest(votes[:, None].astype(float), seats[:, None], votes.sum(1)[:, None], None, None)
    return Catalog().find("seat_rules", rule).load()().allocate(contest)[:, 0]


def one_by_one(votes, seats, offset, first):
    won = [0] * len(votes)
    for _ in range(seats if any(votes) else 0):
        claims = [Fraction(v) / (n + offset if n else first) for v, n in zip(votes, won, strict=True)]
        won[claims.index(max(claims))] += 1
    return won


@pytest.mark.parametrize("rule", PUBLISHED)
@pytest.mark.parametrize("n_parties", [3, 7, 60])
def test_seats_agree_with_votelib(rule, n_parties):
    random = np.random.default_rng(n_parties)
    votes = random.lognormal(16, 1.2, (100, n_parties)).astype(int)
    seats = random.choice([2, 5, 12, 26, 200, 630], len(votes))
    compared = 0
    for row, number, ours in zip(votes.tolist(), seats.tolist(), allocate(rule, votes, seats), strict=True):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            theirs = PUBLISHED[rule].evaluate(dict(enumerate(row)), number)
        assert ours.sum() == number
        # votelib gives nothing to a party that has more Imperiali quotas than there are seats.
        overflows = rule == "imperiali" and max(row) * (number + 2) // sum(row) > number
        if not overflows and not any(isinstance(party, Tie) for party in theirs):
            assert ours.tolist() == [theirs.get(party, 0) for party in range(n_parties)], (row, number)
            compared += 1
    assert compared > 90


@pytest.mark.parametrize(("offset", "first"), [("1", "1"), ("1/2", "1/2"), ("1/2", "3/4")])
def test_equal_claims_go_to_the_first(offset, first):
    random = np.random.default_rng(0)
    votes, seats = random.integers(0, 7, (600, 4)), random.integers(0, 12, 600)
    offset, first = Fraction(offset), Fraction(first)
    expected = [
        one_by_one(row, n, offset, first) for row, n in zip(votes.tolist(), seats.tolist(), strict=True)
    ]
    assert highest_averages(votes.astype(float), seats, float(offset), float(first)).tolist() == expected


@pytest.mark.parametrize("rule", [*PUBLISHED, "plurality"])
def test_every_seat_is_filled_by_a_party_with_votes(rule):
    random = np.random.default_rng(1)
    votes, seats = random.integers(0, 4, (2000, 3)), random.integers(0, 15, 2000)
    won = allocate(rule, votes, seats)
    assert np.array_equal(won.sum(1), seats * votes.any(1))
    assert won.min() == 0 and not won[votes == 0].any()


def test_an_excess_of_quotas_is_taken_from_the_smallest_remainder():
    votes = np.array([[61.0, 43.0, 0.0]])
    won, remainders = whole_quotas(votes, np.array([4]), np.array([20.0]))
    assert (won.tolist(), remainders.tolist()) == ([[2, 2, 0]], [[21, 3, 0]])
    assert largest_remainders(votes, np.array([4]), np.array([20.0])).tolist() == [[2, 2, 0]]


@pytest.mark.parametrize(("votes", "seats"), [([3, 1], -1), ([3, 1], 1.5), ([3, np.nan], 2), ([3, -1], 2)])
def test_impossible_input_is_refused(votes, seats):
    with pytest.raises(ValueError, match="must be whole"):
        largest_remainders(np.array(votes, float), np.array(seats))
