"""One vote's forecast: screen the returns, let the method predict, and add everything up."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fhcr_dask.core import tally
from fhcr_dask.core.arrays import Array
from fhcr_dask.core.evidence import Evidence
from fhcr_dask.core.method import Method, Training
from fhcr_dask.core.prediction import Prediction
from fhcr_dask.live.count import Count
from fhcr_dask.live.flags import SLIPPED, SWAPPED, TOO_MANY, screen
from fhcr_dask.live.rules import Rule
from fhcr_dask.live.totals import INTERVAL, Totals, sums, widened

_DRAWS = 4000
_PAST_VOTES, _FEATURES_MATTER_BELOW = 24, 200  # the second in known regions
_OUTSIDER_SPREAD = 0.12  # of the share of an open region that the data lack, around its group's


class Estimate:
    """Totals run over the groups and, last, the nation. Shares are fractions.

    A flagged return counts in the totals as reported. The exception is an impossible number of votes, which
    is `held`: predicted like an open region, until nothing else is open.
    """

    def __init__(self, training: Training, method: Method, count: Count, rule: Rule) -> None:
        self.training, self.method, self.count, self.rule = training, method, count, rule
        self.panel = panel = training.panel
        self.returns, self.outsiders, self.absent = count.reported, count.outsiders, count.absent(panel)
        self.screening = screen(training, self.returns)
        self.group = panel.membership if len(panel.membership) else np.full(panel.n_regions, -1)
        self.is_open = np.ones(panel.n_regions, bool)
        self.is_open[self.returns.index] = self.is_open[self.absent] = False
        self.is_complete = not self.is_open.any() and not np.isnan(self.outsiders.value).any()

        kind = self.screening.kind
        self.held = np.isin(kind, [SLIPPED, TOO_MANY]) & (not self.is_complete)
        self.trusted = np.isin(kind, ["", SWAPPED])
        self.is_open[self.returns.index[self.held]] = True
        self.weights, self.outside_weights = self._weights()
        self.evidence = self._evidence()
        self.prediction = training.predict(method, self.evidence)
        assert self.prediction.uncertainty is not None
        self.uncertainty = self.prediction.uncertainty

    def _weights(self) -> tuple[Array, Array]:
        """Valid votes where they are given, and otherwise what is usual, on the same scale."""
        usual, valid = self.training.once(tally.usual_turnout), self.returns.valid
        given = ~np.isnan(valid) & self.trusted
        ratio = valid[given].sum() / base if (base := usual[self.returns.index[given]].sum()) else 1
        weights = np.where(np.isnan(valid), ratio * usual[self.returns.index], valid)
        outside = self.outsiders.valid if self.panel.valid is not None or given.any() else np.nan
        typical = np.full(len(self.outsiders), ratio * np.median(usual))
        return weights, np.where(np.isnan(outside), typical, outside)

    def _evidence(self) -> Evidence:
        returns, trusted, features = self.returns, self.trusted, self.count.features
        values = np.where(self.screening.kind == SWAPPED, 1 - returns.value, returns.value)
        has_counts = not np.isnan(returns.valid[trusted]).all()
        return Evidence(
            self.panel.n_regions,
            returns.index[trusted],
            values[trusted, None],
            np.where(np.isnan(features), self.panel.vote_features.mean(0), features)[None],
            self.weights[trusted, None] if has_counts else None,
            returns.eligible[trusted, None] if has_counts else None,
            np.union1d(self.absent, returns.index[~trusted & ~self.held]),
        )

    def _sums(self, amounts: Array, outside: Array | float = 0.0) -> Array:
        """Over the returns and the outsiders."""
        outside = np.broadcast_to(outside, len(self.outsiders))
        group = np.concatenate([self.group[self.returns.index], self.outsiders.group])
        return sums(self.panel, group, np.concatenate([amounts, outside]))

    def _modelled(self, evidence: Evidence, prediction: Prediction) -> Array:
        """The method's own totals x votes."""
        weights = tally.weights_of(self.training, evidence, prediction)
        groups = tally.group_means(self.panel, prediction.mean, weights)
        return np.vstack([groups, tally.national(self.training, evidence, prediction)])

    @cached_property
    def _feature_doubt(self) -> tuple[Array, Array]:
        """How the totals and the regions would move, had the missing features been those of recent votes."""
        missing, evidence = np.isnan(self.count.features), self.evidence
        if not missing.any() or len(evidence.known) >= _FEATURES_MATTER_BELOW:
            return np.empty((len(self.panel.group_names) + 1, 0)), np.empty((self.panel.n_regions, 0))
        features = np.where(missing, self.panel.vote_features[-_PAST_VOTES:], evidence.vote_features)
        cells = {name: getattr(evidence, name) for name in ("values", "valid", "eligible")}
        repeated = {name: cell.repeat(len(features), 1) for name, cell in cells.items() if cell is not None}
        varied = replace(evidence, vote_features=features, **repeated)
        prediction = self.training.predict(self.method, varied)
        totals = self._modelled(varied, prediction) - self._modelled(evidence, self.prediction)
        root = np.sqrt(len(features))
        return np.nan_to_num(totals) / root, (prediction.mean - self.prediction.mean) / root

    @cached_property
    def counted(self) -> Array:
        """The number of regions that have reported."""
        return self._sums(np.ones(len(self.returns)), 1.0 * ~np.isnan(self.outsiders.value)).astype(int)

    @cached_property
    def waiting(self) -> Array:
        """The number of regions that are open or held."""
        outside = sums(self.panel, self.outsiders.group, 1.0 * np.isnan(self.outsiders.value))
        return (sums(self.panel, self.group, 1.0 * self.is_open) + outside).astype(int)

    @cached_property
    def regions(self) -> Array:
        """The number of regions that take part."""
        return self.counted + self.waiting - self._sums(1.0 * self.held).astype(int)

    @cached_property
    def running(self) -> Array:
        """The running tally: everything as reported."""
        outside = np.where(np.isnan(self.outsiders.value), 0, self.outside_weights)
        yes = self._sums(self.weights * self.returns.value, outside * np.nan_to_num(self.outsiders.value))
        with np.errstate(invalid="ignore"):
            shares = yes / self._sums(self.weights, outside)
        if self.is_complete and self.count.official is not None:
            shares[-1] = self.count.official
        return shares

    @cached_property
    def _model_weights(self) -> Array:
        return tally.weights_of(self.training, self.evidence, self.prediction)[:, 0]

    @cached_property
    def _added_weights(self) -> Array:
        return np.where(self.trusted | self.held, 0, self.weights)

    @cached_property
    def _total_weight(self) -> Array:
        modelled = sums(self.panel, self.group, self._model_weights)
        total = modelled + self._sums(self._added_weights, self.outside_weights)
        return np.where(total > 0, total, np.nan)

    @cached_property
    def share_counted(self) -> Array:
        """The part of the expected votes that is in."""
        still_out = sums(self.panel, self.group, self._model_weights * self.is_open)
        still_out += sums(
            self.panel, self.outsiders.group, self.outside_weights * np.isnan(self.outsiders.value)
        )
        return 1 - still_out / self._total_weight

    @cached_property
    def totals(self) -> Totals:
        returns, outsiders, weight = self.returns, self.outsiders, self._total_weight
        centre = self._modelled(self.evidence, self.prediction)[:, 0]
        slope = sums(self.panel, self.group, self._model_weights) / weight

        swapped = self.screening.kind == SWAPPED
        added = self._added_weights * returns.value
        added += swapped * self._model_weights[returns.index] * (2 * returns.value - 1)
        pending = np.isnan(outsiders.value)
        guess = np.where(np.isnan(centre), centre[-1], centre)[outsiders.group]
        shift = self._sums(added, self.outside_weights * np.where(pending, guess, outsiders.value)) / weight
        if self.count.lists_all and len(outsiders):
            # A method's national estimate may allow for the outsiders. As they report, that must give way.
            allowance = centre[-1] - np.average(self.prediction.mean[:, 0], weights=self._model_weights)
            shift[-1] -= slope[-1] * allowance * (1 - pending.mean())

        at_stake = sums(self.panel, outsiders.group, self.outside_weights * pending) / weight
        doubt = np.column_stack([slope[:, None] * self._feature_doubt[0], _OUTSIDER_SPREAD * at_stake])
        done = self.waiting == 0
        slope[done], shift[done], doubt[done] = 0, self.running[done], 0
        return Totals(self.uncertainty, centre, slope, shift, doubt, self.panel.is_share)

    @cached_property
    def decision(self) -> dict[str, float]:
        """The probability of passing and, where groups have a say, of each majority, and their votes."""
        rule, p_popular = self.rule, float(self.totals.p_yes[-1])
        if rule.group_weights is None:
            return {"p_pass": p_popular}
        draws = self.totals.draws(_DRAWS)
        agree = rule.groups_agree(draws[:, :-1])
        # The draws that rank highest are the ones with a popular majority, so the probabilities agree.
        has_people = np.argsort(draws[:, -1]).argsort() >= (1 - p_popular) * _DRAWS
        return {
            "p_pass": float((agree & has_people if rule.needs_people else agree).mean()),
            "p_popular": p_popular,
            "p_groups": float(agree.mean()),
            "groups_for": float(rule.group_votes(self.totals.estimate[:-1])),
            "groups_total": float(rule.group_weights.sum()),
        }

    def region_values(self) -> Array:
        """Estimate, low and high: 3 x regions. A return that counts is as reported; the absent are NaN."""
        values, rows = np.full((3, self.panel.n_regions), np.nan), np.flatnonzero(self.is_open)
        values[:, self.returns.index[~self.held]] = self.returns.value[~self.held]
        values[0, rows] = self.prediction.mean[rows, 0]
        if len(rows):
            bounds = self.uncertainty.regions(INTERVAL, rows)[:, :, 0]
            spread = np.linalg.norm(self._feature_doubt[1][rows], axis=1)
            values[1:, rows] = widened(values[0, rows], bounds, INTERVAL, spread)
        return np.clip(values, 0, 1) if self.panel.is_share else values
