"""The page's files and settings."""

import json
import re
import tomllib
from dataclasses import replace
from importlib.resources import files
from string import Template

import numpy as np
import pandas as pd
import pytest

from fhcr_dask import InputError
from fhcr_dask.counting import flags
from fhcr_dask.grid.page import PageSpec
from fhcr_dask.grid.schema import read_grid_file
from fhcr_dask.report.live.labels import address, page_words
from fhcr_dask.report.live.places import shown
from fhcr_dask.report.live.site import Site
from tests.command import ROOT

PACKAGE = files("fhcr_dask.report.live")


def phrases(language):
    return tomllib.loads((PACKAGE / f"languages/{language}.toml").read_text("utf-8"))


@pytest.mark.parametrize("language", ["de", "fr"])
def test_each_language_has_every_phrase_with_the_same_blanks(language):
    ours, english = (
        {key: set(Template(text).get_identifiers()) for key, text in phrases(code).items()}
        for code in (language, "en")
    )
    assert ours == english


def test_the_scripts_say_only_what_the_languages_have():
    scripts = "".join(path.read_text("utf-8") for path in (PACKAGE / "browser").iterdir())
    said = set(re.findall(r'say\("(\w+)"', scripts))
    assert len(said) > 50
    assert said <= set(phrases("en"))


def test_each_kind_of_flag_has_its_words():
    kinds = [kind for name, kind in vars(flags).items() if name.isupper() and isinstance(kind, str)]
    assert {f"flag_{kind.replace(' ', '_')}" for kind in kinds} == {
        key for key in phrases("en") if key.startswith("flag_")
    }


def test_the_manual_s_settings_hold():
    [example] = re.findall("```toml\n(.*?)```", (ROOT / "docs/live-page.md").read_text("utf-8"), re.DOTALL)
    assert page_words(PageSpec.model_validate(tomllib.loads(example)["page"]))["groups"] == "States"


def test_only_what_has_changed_is_written_and_the_index_of_it_comes_last(newsroom, referendum):
    newsroom.set_up(referendum)
    newsroom.publish(referendum["early"])
    update = list(newsroom.site.changes(referendum["live"]))
    assert update[-2:] == ["page/latest.js", "index.html"]
    assert not [path for path in update if re.search("vega|places", path)]
    later = referendum["live"] | {"checked": "2024-03-03T12:00:00+00:00"}
    assert list(newsroom.site.changes(later)) == ["page/latest.js", "index.html"]


def test_the_flat_tables_hold_the_forecast(newsroom, night):
    state = night["live"]
    newsroom.set_up(night)
    newsroom.publish(state)
    vote = state["votes"][0]
    national = pd.read_csv(newsroom.folder / "csv/national.csv")
    rows = vote.get("parties") or [each["national"] for each in state["votes"]]
    assert national["estimate"].tolist() == pytest.approx([row["estimate"] for row in rows], abs=1e-4)
    assert national["data"].str.contains("synthetic").all()
    for level in ("group", "region"):
        table = pd.read_csv(newsroom.folder / f"csv/{address(vote['vote'])}/{level}s.csv", index_col=level)
        for row in vote[f"{level}s"]:
            column = f"estimate_{row['party']}" if "party" in row else "estimate"
            assert table.loc[row[level], column] == pytest.approx(row["estimate"] or 0, abs=1e-4)
    assert table["name"].iloc[2] == "'=1+1"


def received(content):
    return json.loads(content[content.index(b"{") : -3])


def test_no_party_changes_its_colour_during_the_night(newsroom, election):
    def colours(state):
        newsroom.set_up(election)
        [vote] = received(newsroom.site.changes(state)["page/latest.js"])["votes"]
        return {party["party"]: party["colour"] for party in vote["parties"]}

    upset = election["live"]
    upset["votes"][0]["parties"].reverse()
    assert colours(upset) == colours(election["waiting"])
    assert len(set(colours(upset).values())) == len(colours(upset))


def test_regions_on_one_spot_each_get_a_dot(referendum):
    panel = replace(referendum.panel, coordinates=referendum.panel.coordinates[np.arange(120) % 3])
    files = Site(panel).changes(referendum["live"])
    regions = received(next(files[path] for path in files if "places" in path))["regions"]
    assert len(set(zip(regions["east"], regions["north"], strict=True))) == 120


def test_each_vote_has_an_address_of_its_own_inside_the_folder():
    votes = ["6630", "a b", "a-b", "a/b", "../..", "Жилье", "Налог", "x" * 300, "x" * 301]
    addresses = list(map(address, votes))
    assert addresses[0] == "6630"
    assert len(set(addresses)) == len(votes)
    assert all(re.fullmatch("[a-z0-9-]{1,70}", text) for text in addresses)


def test_shares_are_rounded_once_and_keep_their_side():
    values = np.array([54.349, 56.25, 50.004, 49.996])
    assert shown("estimate", values, is_share=True).tolist() == [54.3, 56.3, 50.004, 49.996]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('language = "it"', "page.language: input should be 'en', 'de' or 'fr'"),
        ('time_zone = "Europe/Londn"', 'Did you mean "Europe/London"'),
        ('number_format = "#,##0.0"', "is not a locale"),
        ('parties.Con.colour = "red; background: url(x)"', "page.parties.Con.colour: .* is not a colour"),
        ('parties.Con.nme = "x"', 'Did you mean "name"'),
        ('titel = "x"', 'Did you mean "title"'),
    ],
)
def test_a_bad_setting_is_named(tmp_path, line, message):
    (tmp_path / "grid.toml").write_text(f"[data]\nsource = 'synthetic'\n[page]\n{line}\n")
    with pytest.raises(InputError, match=message):
        read_grid_file(tmp_path / "grid.toml")


@pytest.mark.parametrize(
    ("words", "message"),
    [({"grups": "States"}, 'Did you mean "groups"'), ({"as_of": "$when"}, r"may use: \$time")],
)
def test_a_bad_phrase_is_named(newsroom, referendum, words, message):
    with pytest.raises(InputError, match=message):
        newsroom.set_up(referendum, words=words)


def test_a_name_for_no_party_is_noted(newsroom, election):
    newsroom.set_up(election, parties={"Gren": {"name": "Greens"}})
    notes = received(newsroom.site.changes(election["live"])["page/latest.js"])["notes"]
    assert 'page.parties: the forecast has no "Gren". Did you mean "Green"?' in notes
