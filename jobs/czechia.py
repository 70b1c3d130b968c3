"""The Czech Chamber of Deputies since 2021."""

import numpy as np

from fhcr_dask import SeatRule, largest_remainders, whole_quotas


class Czechia2021(SeatRule):
    """Imperiali quotas in each kraj; the seats left over go by the remainders of the whole country."""

    def allocate(self, contest):
        quota = np.floor(contest.votes.sum(2) / (contest.seats + 2) + 0.5)
        won, remainders = whole_quotas(contest.votes, contest.seats, quota)
        won, remainders = won.sum(1), remainders.sum(1)
        left = contest.seats.sum(1) - won.sum(1)
        quota = np.floor(remainders.sum(1) / (left + 1) + 0.5)
        return won + largest_remainders(remainders, left, quota)
