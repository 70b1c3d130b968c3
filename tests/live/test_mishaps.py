"""`watch` under the ordinary mishaps of a night."""

import json

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import InputError, watch
from fhcr_dask.live.folder import sole_use_of
from tests import town
from tests.night import Night

TRUTH = town.vote("new", 100, level=0.62)


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    return town.forecaster(storage=tmp_path_factory.mktemp("models"))


def csv(returns):
    return returns.to_csv(index=False).encode()


def two_votes(returns):
    return pd.concat([returns, returns.assign(vote="other")])


BAD = {
    "cut in a number": (csv(TRUTH.head(50))[:-2], "unreadable"),
    "cut in a new row": (csv(TRUTH.head(55))[:-2], "unreadable"),
    "cut at a row's end": (csv(TRUTH.head(41)), "incomplete"),
    "an earlier copy": (csv(TRUTH.head(20)), "older"),
    "another vote": (csv(TRUTH.assign(vote="old")), "other_vote"),
    "without a group": (csv(TRUTH[town.GROUP != "G2"]), "incomplete"),
    "reset to zeros": (csv(town.scaled(TRUTH, TRUTH.index > 3, 0)), "incomplete"),
}


@pytest.mark.parametrize("mishap", BAD)
def test_a_bad_table_leaves_the_last_forecast_up(towns, tmp_path, mishap):
    night = Night(towns, tmp_path)
    night.send(csv(TRUTH.head(20)))
    good = night.send(csv(TRUTH.head(50))).votes
    board = night.send(BAD[mishap][0])
    assert (board.votes, board.problem_kind) == (good, BAD[mishap][1])
    assert night.send(csv(TRUTH)).votes[0]["national"]["final"]


def test_an_older_file_and_a_lacking_vote_are_refused(towns, tmp_path):
    night = Night(towns, tmp_path)
    night.send(csv(two_votes(TRUTH.head(50))))
    assert night.send(csv(two_votes(TRUTH.head(49))), age=2).problem_kind == "older"
    assert 'lacks the vote "other"' in night.send(csv(TRUTH)).problem


@pytest.mark.parametrize(
    ("withdrawn", "counted"),
    [(TRUTH.head(49), 49), (town.scaled(TRUTH.head(50), town.GROUP[:50] == "G2", 0), 40)],
    ids=["a deleted row", "a group with no votes"],
)
def test_a_withdrawal_takes_effect(towns, tmp_path, withdrawn, counted):
    night = Night(towns, tmp_path)
    night.send(csv(TRUTH.head(49)))
    night.send(csv(TRUTH.head(50)))
    board = night.send(csv(withdrawn))
    assert (board.problem, board.votes[0]["national"]["counted"]) == (None, counted)


def test_a_mistyped_vote_in_one_row_can_be_corrected(towns, tmp_path):
    night = Night(towns, tmp_path)
    night.send(csv(TRUTH.assign(vote=["new"] * 59 + ["nwe"])))
    assert [vote["national"]["final"] for vote in night.send(csv(TRUTH)).votes] == [True]


def test_a_loss_that_lasts_while_the_count_goes_on_is_believed(towns, tmp_path):
    night, rest = Night(towns, tmp_path), TRUTH[town.GROUP != "G2"]
    night.send(csv(TRUTH.head(50)))
    assert night.send(csv(rest.head(42))).problem
    assert night.send(csv(rest.head(44))).votes[0]["national"]["counted"] == 44


def test_a_snapshot_that_broke_on_its_way_is_fetched_again(towns, server, tmp_path):
    def repair(watcher):
        server.content = csv(TRUTH)

    server.content = b"\x1f\x8b\x08"
    watch(towns, server.url + "returns.csv", out=tmp_path, interval=0.01, polls=3, on_news=repair)
    assert [tag is None for tag in server.asked] == [True, True, False]


def test_an_edited_features_file_is_noticed(tmp_path):
    past = town.history()
    hints = past.groupby("vote").apply(town.share_of, include_groups=False).rename("poll").reset_index()
    features = tmp_path / "coming.csv"
    features.write_text("vote,poll\nnew,40\n")
    night = Night(town.forecaster(votes=hints, features=[features]), tmp_path / "live")
    before = night.send(b"region,vote,yes,no\nr00,new,,\n").votes[0]["national"]["estimate"]
    features.write_text("vote,poll\nnew,62.5\n")
    assert night.watcher.poll()
    assert night.watcher.board.votes[0]["national"]["estimate"] > before + 10


def test_a_second_watch_on_one_folder_is_refused(towns, tmp_path):
    with sole_use_of(tmp_path), pytest.raises(InputError, match="Another watch"):
        watch(towns, tmp_path / "returns.csv", out=tmp_path, polls=1)


@pytest.mark.parametrize("name", ["index.html", "forecast.json", "csv/national.csv"])
def test_a_users_file_is_never_replaced(towns, tmp_path, name):
    for path in (tmp_path / name, tmp_path / "snapshots/1.csv"):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(csv(TRUTH))
    with pytest.raises(InputError, match="not from watch"):
        watch(towns, tmp_path / "snapshots", out=tmp_path)
    assert (tmp_path / name).read_bytes() == csv(TRUTH)


def spoiled(returns, truth, sent, random):
    """A snapshot's bytes, after up to two mishaps."""
    some = pd.Series(random.random(len(returns)) < random.choice([0.03, 0.2, 0.6]), returns.index)
    mishaps = set(
        random.choice(["none", "zeros", "cut", "old", "subtotal", "partial", "swap", "group swap"], 2)
    )
    if "partial" in mishaps:
        returns = town.scaled(returns, some, random.uniform(0.05, 0.5), random.normal(0, 0.05))
    if "swap" in mishaps:
        returns = town.swapped(returns, returns.index == random.choice(returns.index))
    if "group swap" in mishaps:
        returns = town.swapped(returns, town.GROUP[returns.index] == random.choice(town.GROUP))
    if "subtotal" in mishaps:
        inside = returns[town.GROUP[returns.index] == "G1"]
        total = {
            "region": "Northern Province",
            "vote": "new",
            "yes": inside["yes"].sum(),
            "no": inside["no"].sum(),
        }
        returns = pd.concat([returns, pd.DataFrame([total], [-1])])
    if "zeros" in mishaps:
        returns = pd.concat([returns, truth.drop(returns.index, errors="ignore").assign(yes=0, no=0)])
    content = sent[random.integers(len(sent))] if "old" in mishaps and sent else csv(returns)
    return (
        content[: -random.choice([2, 3, random.integers(1, len(content))])] if "cut" in mishaps else content
    )


@pytest.mark.parametrize("first", range(0, 1000, 100))
def test_nights_with_random_mishaps_give_no_confident_wrong_answer(towns, tmp_path, first):
    finals = 0
    for seed in range(first, first + 100):
        random, sent = np.random.default_rng(seed), []
        truth = town.vote("new", 1000 + seed, level=random.normal(0.5, 0.04))
        order, result = random.permutation(60), town.share_of(truth)
        night = Night(towns, tmp_path / str(seed))
        for reported in (*np.sort(random.integers(5, 60, 2)), 60):
            sent.append(spoiled(truth.iloc[order[:reported]], truth, sent, random))
            board = night.send(sent[-1])
            for vote in board.votes:
                national, is_marked = vote["national"], bool(vote["flags"] or board.problem)
                if national["final"]:
                    counted = {row["region"]: row["votes_counted"] for row in vote["regions"]}
                    assert counted == dict(zip(truth["region"], truth["yes"] + truth["no"], strict=True)), (
                        seed
                    )
                    finals += 1
                p_wrong = 1 - national["p_pass"] if result > 50 else national["p_pass"]
                assert p_wrong <= 0.99 or is_marked, (seed, reported, json.dumps(national))
    assert finals >= 10  # or the check of each final would be empty
