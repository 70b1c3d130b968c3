import subprocess
import sys

import pytest

import fhcr_dask
from fhcr_dask.grid.expand import read_grid
from tests.building import write_grid
from tests.command import ROOT, environment, fhcr


def labels(path):
    return [configuration.label for _, found in read_grid(path).blocks for configuration in found]


def test_a_block_is_the_product_of_its_lists(tmp_path):
    block = """methods = ["bias", { name = "WeightedVec", iterations = [5, 10] }]
    links = ["prox-10KM", "Corr-25-wt"]
    bootstraps = ["JGB-Ensemble"]"""
    assert labels(write_grid(tmp_path, block)) == [
        "BIAS",
        "WeightedVec (iterations=5) / Prox-10km / JBG-Ensemble",
        "WeightedVec (iterations=5) / Corr-25-Wt / JBG-Ensemble",
        "WeightedVec (iterations=10) / Prox-10km / JBG-Ensemble",
        "WeightedVec (iterations=10) / Corr-25-Wt / JBG-Ensemble",
    ]


def test_nested_and_list_valued_parameters(tmp_path):
    table = '{ name = "BayesG+Joint(r,v)+Links+Scaling", choices = [1, 3], features.vote_penalty = [1, 2] }'
    models = [found.model for found in read_grid(write_grid(tmp_path, f"methods = [{table}]")).blocks[0][1]]
    assert [(model.choices, model.features.vote_penalty) for model in models] == [((1, 3), 1), ((1, 3), 2)]


def test_a_grid_saved_on_windows(tmp_path):
    path = write_grid(tmp_path, 'methods = "LIN(v)"')
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert labels(path) == ["LIN(v)"]


@pytest.mark.parametrize(
    ("block", "protocol", "message"),
    [
        ('methods = ["RegresICA"]', "", 'no method "RegresICA". Did you mean "RegressICA"'),
        ('method = ["BIAS"]', "", 'block 1, method: unknown key. Did you mean "methods"'),
        ('methods = ["BIAS"]', "trails = 3", 'protocol.trails: unknown key. Did you mean "trials"'),
        ('methods = ["BIAS"]', 'trials = "3"', "protocol.trials: input should be a valid integer; found '3'"),
        ('methods = ["BIAS"]', "trials = 0", "greater than or equal to 1"),
        ('methods = ["BIAS"]', 'order = "sorted"', "'small-first'"),
        ('methods = ["BIAS"]', "n_known = [109]", "n_known = 109 overlaps .* at most 108"),
        ('methods = ["BIAS"]', "test_votes = 300", "test_votes = 300, but the data hold 281 votes"),
        ('methods = ["BIAS"]', 'order = "recorded"', "needs arrivals"),
        ('methods = ["BIAS"]', 'retrain = "each-day"', "needs a date"),
        ("methods = []", "", "methods: list should have at least 1 item"),
        ("methods = [3]", "", "methods: input should be a valid string"),
        ("methods = [BIAS]", "", "not valid TOML.*line"),
        ("methods = [{ iterations = 3 }]", "", "needs one name"),
        ('methods = [{ name = "WeightedVec", iteration = 3 }]', "", 'Did you mean "iterations"'),
        ('methods = [{ name = "WeightedVec", iterations = 2.5 }]', "", "iterations = 2.5: .* valid integer"),
        ('methods = [{ name = "LIN(r)", penalty = nan }]', "", "penalty = nan"),
        ('methods = [{ name = "BayesG+Joint(r,v)+Links+Scaling", choices = [[]] }]', "", "at least 1"),
        ('methods = [{ name = "Sklearn", estimator = "os.getcwd" }]', "", "not a scikit-learn regressor"),
        ('methods = [{ name = "Sklearn", settings.alfa = 1 }]', "", "alfa"),
        ('methods = ["BIAS"]\nlinks = ["Prox-10"]', "", 'Did you mean "Prox-10km"'),
        ('methods = ["BIAS"]\nlinks = ["Cor-10"]', "", 'Did you mean "Corr"'),
        ('methods = ["WeightedVec"]\nlinks = ["Edges"]', "", "needs an edge list"),
        ('methods = ["BIAS"]\nbootstraps = ["RegressICA"]', "", "a bootstrap must be"),
        (
            f'methods = [{{ name = "Joint(r,v)", rounds = {[1] * 999}, vote_penalty = {[1] * 999} }}]',
            "",
            "limit",
        ),
    ],
    ids=lambda value: value[:40],
)
def test_bad_input_names_its_place_and_cause(tmp_path, block, protocol, message):
    with pytest.raises(fhcr_dask.InputError, match=f"grid.toml.*{message}"):
        fhcr_dask.submit(write_grid(tmp_path, block, protocol))
    assert not (tmp_path / "storage").exists()


def test_bad_input_is_one_line_and_status_2(tmp_path):
    result = fhcr("submit", write_grid(tmp_path, 'methods = ["BAIS"]'))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


@pytest.mark.parametrize(
    "job", sorted([ROOT / "grid.toml", *ROOT.glob("jobs/*.toml")]), ids=lambda job: job.name
)
def test_checking_a_shipped_grid_loads_no_heavy_library(job):
    code = (
        "import sys, fhcr_dask.cli, fhcr_dask.grid.expand as grid; grid.read_grid(sys.argv[1]);"
        "print(*{'scipy', 'pandas', 'numba', 'distributed', 'sklearn'} & set(sys.modules), end='')"
    )
    result = subprocess.run(
        [sys.executable, "-c", code, job], env=environment(), capture_output=True, text=True
    )
    assert (result.stdout, result.stderr) == ("", "")


def test_methods_lists_names_and_parameters():
    listed = fhcr("methods").stdout
    assert all(text in listed for text in ("BayesD+Links", "iterations=10", "Prox-10km-Wt", "Predikon"))
