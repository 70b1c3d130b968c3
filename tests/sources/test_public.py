"""The offices' own files, and the recipes that turn public files into data sets."""

import datetime as dt
import gzip
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fhcr_dask.core.errors import InputError
from fhcr_dask.sources.importing import import_data
from fhcr_dask.sources.load import load_source
from fhcr_dask.sources.switzerland.feed import parse_snapshot
from fhcr_dask.sources.switzerland.swissvotes import read_recommendations
from fhcr_dask.store.mergers import stored_mergers
from fhcr_dask.store.panels import panel_hash
from fhcr_dask.store.storage import Storage
from fhcr_dask.tables import limits
from fhcr_dask.tables.mergers import merged, read_mergers
from fhcr_dask.tables.panels import make_panel

LIVE = "ch-feed-live-20230618/raw"


@pytest.mark.parametrize("region", ["Gemeinde-Nummer", ["Kanton", "Gemeinde"]])
def test_the_swiss_workbook_adds_up_to_its_own_total(shared_data, region):
    columns = {"region": region, "group": "Kanton", "yes": "Ja-Stimmen", "no": "Nein-Stimmen"}
    panel = make_panel(shared_data / "office-formats/raw/ch-2021-co2.xlsx", columns=columns)
    assert (panel.n_regions, len(panel.group_names)) == (2176, 26)
    assert (panel.valid.sum(), round((panel.valid * panel.values).sum())) == (3_239_242, 1_568_032)


@pytest.mark.parametrize("counts", [{}, {"valid": "Bulletins valables"}])
def test_the_cantonal_export_has_26_cantons_in_time_order(shared_data, counts):
    columns = {"region": "Canton", "vote": "Date et objet", "value": "Oui en %", **counts}
    panel = make_panel(shared_data / "office-formats/raw/ch-stat-tab-cantons.csv", columns=columns)
    assert panel.values.shape == (26, 13)
    assert "Genève" in panel.regions
    assert panel.dates[[0, -1]].astype(str).tolist() == ["2021-03-07", "2021-11-28"]


def test_the_italian_file_needs_its_two_column_key(shared_data):
    file, counts = (
        shared_data / "office-formats/raw/it-2016-referendum.csv",
        {"yes": "NUMVOTISI", "no": "NUMVOTINO"},
    )
    with pytest.raises(InputError, match="map region to several columns"):
        make_panel(file, columns={"region": "DESCCOMUNE", **counts})
    panel = make_panel(file, columns={"region": ["DESCPROVINCIA", "DESCCOMUNE"], **counts})
    plain = pd.read_csv(file, sep=";", encoding="latin-1")[["NUMVOTISI", "NUMVOTINO"]].sum(axis=1)
    assert (panel.n_regions, panel.valid.sum()) == ((plain > 0).sum(), plain.sum())


def test_snapshots_match_their_index(shared_data):
    index = pd.read_csv(shared_data / LIVE / "../derived/index.csv").query("kind == 'federal'")
    for row in index.iloc[[0, 19, -1]].itertuples():
        snapshot = parse_snapshot((shared_data / LIVE / row.file).read_bytes())
        assert (len(snapshot.returns), snapshot.returns["final"].sum()) == (row.entries, row.counted)
        assert snapshot.day == dt.date(2023, 6, 18)
        assert snapshot.time.isoformat() == f"{row.feed_timestamp}+02:00"


def test_broken_and_foreign_snapshots_are_refused(shared_data):
    good = (shared_data / LIVE / "20230618T102325Z.json").read_bytes()
    for content, cause in [
        (b"", "empty"),
        (good[:9000], "truncated"),
        (gzip.compress(good, 1)[:9000], "truncated"),
        (b"[]", "not a federal"),
        (good.replace(b'"jaStimmenAbsolut":617', b'"jaStimmenAbsolut":-1'), "jaStimmenAbsolut"),
        ((shared_data / LIVE / "20230618T151859Z.json").read_bytes(), "not a federal"),
        (gzip.compress(b" " * (limits.SNAPSHOT_BYTES + 1), 1), "limit"),
    ]:
        with pytest.raises(InputError, match=f"^feed.json .*{cause}"):
            parse_snapshot(content, "feed.json")


def test_mergers_chain_and_a_sum_waits_for_all_its_parts(tmp_path):
    file = tmp_path / "mergers.csv"
    file.write_text(
        "old_id,new_id,date\n1,2,2010-01-01\n2,2,2010-01-01\n2,9,2020-01-01\n5,6,2020-01-01\n5,7,2020-01-01\n"
    )
    assert read_mergers(file) == {"1": "9", "2": "9"}
    early = read_mergers(file, dt.date(2015, 1, 1))
    entries = pd.DataFrame(
        {"vote": "v", "region": ["1", "2"], "name": ["Old", "Kept"], "final": [False, True]}
    )
    entries = entries.assign(yes=[3, 4], no=[np.nan, 1], eligible=np.nan)
    sums = merged(entries, early, ["yes", "no"])[["region", "name", "final", "yes", "no"]]
    assert sums.to_numpy().tolist() == [["2", "Kept", False, 7, 1]]


def test_the_swiss_import_matches_the_tidy_set(shared_data):
    tidy = make_panel(
        *(shared_data / f"swiss-2000-2023/{name}.csv" for name in ("results", "regions", "votes", "arrivals"))
    )
    assert tidy.values.shape == (2109, 151)
    days = [next(shared_data.glob(f"ch-feed-final/raw/*{day}*")) for day in (20000521, 20101128, 20210926)]
    tables = [
        shared_data / name for name in ("swissvotes", "ch-municipalities", "swiss-2000-2023/arrivals.csv")
    ]
    panel = import_data("swiss-feed", [*tables, *days], "mine")
    assert "5523" not in panel.votes  # a tie-break
    tidy = tidy.select(np.isin(tidy.votes, panel.votes))
    ours, theirs = np.isin(panel.regions, tidy.regions), np.isin(tidy.regions, panel.regions)
    assert ours.sum() >= 2108
    for name in ("votes", "dates", "vote_features"):
        assert_array_equal(getattr(panel, name), getattr(tidy, name))
    for name in ("values", "eligible", "arrivals", "groups"):
        assert_array_equal(getattr(panel, name)[ours], getattr(tidy, name)[theirs])
    assert_allclose(panel.official, tidy.official)
    assert panel_hash(load_source("mine", Storage())) == panel_hash(panel)


def test_tables_add_votes_and_arrivals_that_the_feed_lacks(shared_data):
    added = shared_data / "swiss-2020-2021-orders"
    days = [next(shared_data.glob(f"ch-feed-final/raw/*{day}*")) for day in (20210307, 20210926)]
    tables = [shared_data / name for name in ("swissvotes", "swiss-2000-2023/arrivals.csv")]
    panel = import_data("swiss-feed", [added, *tables, *days], "mine")
    assert panel.votes.tolist() == [str(number) for number in range(6380, 6480, 10)]
    first = panel.regions.tolist().index("1")
    assert panel.values[first, 3] == 489 / (489 + 527)
    assert panel.official[3] == pytest.approx(0.3931)
    assert (np.isfinite(panel.arrivals).sum(0) > 2000).all()
    with pytest.raises(InputError, match=r"results.csv, row 2: this vote has no date"):
        import_data("swiss-feed", [added / "results.csv", *days], "undated")


def test_live_snapshots_give_merged_results_and_arrivals(shared_data):
    files = sorted((shared_data / LIVE).iterdir())
    live = import_data(
        "swiss-feed", [files[-1], files[0], files[40], shared_data / "ch-municipalities"], "live"
    )
    final = import_data("swiss-feed", next(shared_data.glob("ch-feed-final/raw/*20230618*")), "final")
    common = np.isin(live.regions, final.regions)
    assert live.regions[~common].tolist() == ["629"]  # neither in the later list nor among the changes
    differing = (live.valid[common] != final.valid[np.isin(final.regions, live.regions)]).any(1)
    assert differing.sum() <= 3
    first = dt.datetime(2023, 6, 18, 10, 8, 6, tzinfo=dt.UTC).timestamp()
    assert np.nanmin(live.arrivals) == first
    assert 0.4 < (live.arrivals == first).mean() < 0.5
    assert stored_mergers("live", Storage())["2028"] == "2029"
    with pytest.raises(InputError, match="finished federal vote"):
        import_data("swiss-feed", files[0], "early")


def test_an_import_updates_its_data_set_and_replaces_no_other(shared_data):
    first, second = (next(shared_data.glob(f"ch-feed-final/raw/*{day}*")) for day in (20050925, 20060521))
    import_data("swiss-feed", first, "mine")
    assert import_data("swiss-feed", [first, second], "mine").n_votes == 2
    with pytest.raises(InputError, match=r"another data set: these files lack its vote .* --overwrite"):
        import_data("swiss-feed", second, "mine")
    assert load_source("mine", Storage()).n_votes == 2
    import_data("swiss-feed", second, "mine", overwrite=True)
    assert load_source("mine", Storage()).n_votes == 1


def test_a_recommendation_that_is_still_to_come_is_unknown(shared_data):
    votes = read_recommendations(shared_data / "swissvotes/raw/swissvotes.ch.csv.xz").set_index("vote")
    assert_array_equal(votes.loc["6890", ["government", "fdp", "svp"]], [-1, -1, np.nan])
    assert (votes["sps"] == 0).any()


def test_california(shared_data):
    panel = import_data("california", shared_data / "california-2016-precincts/raw", "california")
    assert (panel.values.shape, len(panel.group_names)) == ((24_827 - 2265, 17), 58)
    assert np.isfinite(panel.values).all(1).sum() == 22_428
    assert (panel.regions[0], panel.values[0, 0]) == ("001-200100", 402 / 612)
    assert panel.region_features[0, panel.region_feature_names.index("pres_clinton")] == 581 / 650


def test_colorado_from_either_kind_of_file(shared_data, tmp_path):
    file = shared_data / "colorado-monthly-met/derived/co_monthly.npz"
    panel, arrays = import_data("colorado", file, "colorado"), dict(np.load(file))
    assert (panel.values.shape, panel.outcome.name) == ((376, 1236), "quantity")
    assert np.isnan(panel.values).mean() == pytest.approx(0.62, abs=0.005)
    station = panel.regions.tolist().index(arrays["station_id"][2])
    assert panel.values[station, panel.votes.tolist().index("1990-07")] == arrays["tmax"][95, 6, 2]

    rdata = pytest.importorskip("rdata")
    objects = {
        "CO.tmax": arrays["tmax"].astype(float),
        "CO.elev": arrays["elev"].astype(float),
        "CO.loc": pd.DataFrame(arrays["lonlat"], columns=["lon", "lat"]),
        "CO.years": arrays["years"].astype(np.int32),
        "CO.id": arrays["station_id"],
    }
    rdata.write_rda(tmp_path / "COmonthlyMet.rda", objects)
    assert panel_hash(import_data("colorado", tmp_path / "COmonthlyMet.rda", "again")) == panel_hash(panel)


@pytest.mark.parametrize(
    ("format", "file", "name", "message"),
    [
        ("swiss", "a.json", "mine", 'Did you mean "swiss-feed"'),
        ("swiss-feed", "a.json", "../mine", "cannot name a data set"),
        ("swiss-feed", "a.json", "synthetic", "cannot name a data set"),
        ("swiss-feed", "a.json", "mine", "not a federal"),
        ("swiss-feed", "a.csv", "mine", "neither a .json snapshot nor"),
        ("california", "a.csv", "mine", 'no column "pct16"'),
        ("colorado", "a.npz", "mine", "is damaged"),
    ],
)
def test_a_failed_import_stores_nothing(tmp_path, format, file, name, message):
    (tmp_path / file).write_text(json.dumps({"other": 1}))
    with pytest.raises(InputError, match=message):
        import_data(format, tmp_path / file, name)
    assert not (tmp_path / "storage").exists()
