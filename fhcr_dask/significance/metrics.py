"""What each column of the summary measures, and which way is better."""

import re
from typing import NamedTuple

POINTS, PERCENT = "points", "percent"


class Metric(NamedTuple):
    title: str
    unit: str = ""  # POINTS stands for the unit of the data where they are no shares
    about: str = ""


METRICS = {
    "rmse": Metric(
        "RMSE",
        POINTS,
        "Root mean squared error: the typical miss in a region, among the last tenth to report "
        "or, in snapshots, those still counting.",
    ),
    "national_mae": Metric(
        "national mean absolute error",
        POINTS,
        "The mean absolute miss of the national estimate; in an election, over the parties with 2% or more.",
    ),
    "group_mae": Metric(
        "mean absolute error of groups", POINTS, "The mean absolute miss of each group's estimate."
    ),
    "national_error": Metric(
        "wrong national calls",
        PERCENT,
        "How often the national estimate is on the wrong side of 50%, or has the wrong party first.",
    ),
    "wrong_winners": Metric(
        "wrong winners", "regions", "The regions whose leading party is forecast wrongly."
    ),
    "seat_error": Metric(
        "seat error", "seats", "The seats given to the wrong party: half the sum of all parties' misses."
    ),
    "coverage_90": Metric(
        "coverage of regions' 90% intervals", PERCENT, "How often a region's result lies in its interval."
    ),
    "national_coverage_90": Metric(
        "coverage of the national 90% interval",
        PERCENT,
        "How often the national result lies in its interval.",
    ),
    "seat_coverage_90": Metric(
        "coverage of seats' 90% intervals", PERCENT, "How often a party's seats lie in their interval."
    ),
    "width_90": Metric("width of regions' 90% intervals", POINTS, "From the low end to the high end."),
    "national_width_90": Metric(
        "width of the national 90% interval", POINTS, "From the low to the high end."
    ),
    "group_coverage_90": Metric(
        "coverage of open groups' 90% intervals",
        PERCENT,
        "Of the groups with under 99% of their votes counted.",
    ),
    "group_width_90": Metric("width of open groups' 90% intervals", POINTS, "From the low to the high end."),
    "crps": Metric(
        "CRPS", POINTS, "Continuous ranked probability score: a region's miss, judging its intervals too."
    ),
    "national_crps": Metric(
        "national CRPS", POINTS, "Continuous ranked probability score: the miss, judging the intervals too."
    ),
    "brier": Metric("Brier score", "", "The squared miss of the chance of passing; 0.25 is a coin's toss."),
    "seat_width_90": Metric("width of seats' 90% intervals", "seats", "From the low end to the high end."),
    "sure_winners": Metric(
        "sure winners", "regions", "The open regions in which a party is given 99% or more."
    ),
    "wrong_sure_winners": Metric("wrong sure winners", "regions", "The sure winners that went on to lose."),
    "wrong_group_calls": Metric(
        "groups called wrongly", "groups", "Those of the wrong calls that are of groups."
    ),
    "wrong_calls": Metric(
        "races called wrongly", "races", "The calls, made before the end, that proved wrong."
    ),
    "national_called": Metric(
        "national races called", PERCENT, "How often the national race is called, and rightly."
    ),
    "groups_called": Metric("groups called", PERCENT, "The groups that are called, and rightly."),
    "regions_called": Metric("regions called", PERCENT, "The regions that are called, and rightly."),
}


def described(metric: str) -> Metric:
    return METRICS.get(metric, Metric(metric.replace("_", " ")))


def is_ranked(metric: str) -> bool:
    """Whether lower is better. Coverage has a target instead, and a name that does not say has no best."""
    return re.search("error|wrong|mae|rmse|crps|brier|width|loss", metric) is not None


def target_of(metric: str) -> int | None:
    """The percentage that a coverage should reach."""
    found = re.search(r"coverage_(\d+)$", metric)
    return int(found[1]) if found else None


def is_rate(metric: str) -> bool:
    return described(metric).unit == PERCENT or target_of(metric) is not None


def least_error(metric: str, votes: int) -> float:
    """Scores that come in whole steps can agree in every vote of a sample: allow for one step in one vote."""
    if is_rate(metric):
        return 100 / votes if metric.startswith(("national_", "seat_")) else 0
    is_count = metric.startswith(("wrong_", "seat_error"))
    return 1 / votes if is_count and votes > 1 else 0
