from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import f_oneway
from sklearn.metrics import adjusted_rand_score
from sklearn.tree import DecisionTreeRegressor

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.inputs import check_inputs
from fhcr_dask.core.method import Training
from fhcr_dask.core.outcome import QUANTITY
from fhcr_dask.core.panel import Panel
from fhcr_dask.methods.network.communities import Louvain
from fhcr_dask.methods.network.splits import Induction
from fhcr_dask.methods.network.tree import Tree
from fhcr_dask.methods.shared.centring import centred_history
from tests.building import evidence_of


def test_pct_without_the_f_test_makes_scikit_learns_splits(build, swiss):
    features = swiss.region_features.astype(np.float32)  # as scikit-learn holds them
    training = Training(replace(swiss, region_features=features.astype(float)).select(slice(60)))
    ours = training[build("PCT", significance=1)]
    theirs = DecisionTreeRegressor(max_depth=20, min_samples_leaf=5, random_state=0)
    theirs.fit(features, centred_history(training))
    assert theirs.get_n_leaves() > 300
    assert adjusted_rand_score(ours["leaf"], theirs.apply(features)) == 1
    assert (ours["feature"][0], ours["threshold"][0]) == (theirs.tree_.feature[0], theirs.tree_.threshold[0])


def test_the_f_test_stops_at_the_p_value_of_an_analysis_of_variance():
    side = np.arange(40) >= 15
    targets = np.random.default_rng(0).normal(0.5 * side)
    p = f_oneway(targets[side], targets[~side]).pvalue
    trees = [
        Induction(5, 1, p * factor).grow(1.0 * side[:, None], targets[:, None]) for factor in (0.99, 1.01)
    ]
    assert [len(tree.value) for tree in trees] == [1, 3]


def test_nclus_with_no_weight_on_autocorrelation_is_pct(build, training, evidence):
    pct, plain, mixed = (
        training.predict(method, evidence).mean
        for method in (build("PCT"), build("NCLUS", autocorrelation=0), build("NCLUS", autocorrelation=0.7))
    )
    np.testing.assert_array_equal(plain, pct)
    assert not np.allclose(mixed, pct)


@pytest.mark.parametrize("weight", [0.6, 0.9, 1])
def test_nclus_takes_the_split_that_a_plain_search_finds(build, training, weight):
    training = Training(replace(training.panel, region_features=training.panel.region_features[:, :4]))
    method = build("NCLUS", autocorrelation=weight, depth=1, significance=1)
    targets, links = centred_history(training), training.graph(method.links).matrix.toarray()
    distance = np.square(targets[:, None] - targets).sum(2)

    def side(rows):
        scatter, inner = targets[rows].var(0).sum() * len(rows), np.ix_(rows, rows)
        total = links[inner].sum()
        geary = (len(rows) - 1) * (links * distance)[inner].sum() / (2 * total * scatter) if total else 1
        return np.array([-scatter, len(rows) * np.clip(1 - geary / 2, 0, 1)])

    orders = np.argsort(training.panel.region_features, 0).T
    splits = [(order[:cut], order[cut:]) for order in orders for cut in range(5, 146)]
    scores = np.array([side(left) + side(right) for left, right in splits])
    best = ((scores - scores.min(0)) / np.ptp(scores, axis=0) @ [1 - weight, weight]).argmax()
    assert set(np.flatnonzero(training[method]["leaf"] == 1)) == set(splits[best][0])


def test_a_leaf_predicts_its_usual_lean_plus_the_swing_of_its_known_regions(build, training, evidence):
    method = build("PCT", depth=2, smoothing=1e-9)
    leaf, mean = training[method]["leaf"], training.predict(method, evidence).mean
    for region in evidence.unknown:
        np.testing.assert_allclose(
            mean[region], evidence.values[leaf[evidence.known] == leaf[region]].mean(0)
        )


def test_an_exported_tree_predicts_as_scikit_learn_does():
    inputs = np.random.default_rng(0).normal(size=(700, 4)).astype(np.float32)
    regressor = DecisionTreeRegressor(min_samples_leaf=7).fit(inputs, inputs[:, 0] * inputs[:, 1])
    tree = Tree.from_arrays(Tree.from_sklearn(regressor).to_arrays("a."), "a.")
    np.testing.assert_allclose(tree.predict(inputs.T.copy()), regressor.predict(inputs), atol=1e-6)


@pytest.fixture(scope="module")
def two_camps():
    """Synthetic: each camp votes alike, and its feature pulls the opposite way to the other's."""
    random, camp = np.random.default_rng(0), np.arange(300) % 2
    feature, sign = random.normal(size=(300, 1)), 2 * camp[:, None] - 1
    values = sign * (4 * random.normal(size=40) + feature) + 0.1 * random.normal(size=(300, 40))
    labels = np.arange(300).astype(str), np.arange(40).astype(str)
    return Panel(*labels, values, outcome=QUANTITY, region_features=feature, groups=camp.astype(str))


def error(panel, method):
    evidence = evidence_of(panel, np.arange(35, 40), np.arange(200))
    mean = Training(panel.select(slice(35))).predict(method, evidence).mean
    return np.sqrt(np.square(mean - panel.values[:, 35:])[200:].mean())


def test_communities_find_the_camps_and_fit_a_slope_for_each(build, two_camps):
    method = build("Communities", "Corr-0.5", factors=0, piece_penalty=1e-3)
    found = Training(two_camps)[Louvain(method.links)]["community"]
    assert adjusted_rand_score(found, two_camps.groups) == 1
    assert error(two_camps, method) < 0.2
    assert error(two_camps, replace(method, piece_penalty=1e9)) > 0.8


def test_svr_with_a_model_for_each_group_learns_what_one_model_cannot(build, two_camps):
    one, each = (build("SvrICA", "Corr-0.5", "BIAS", groups=groups, cost=100) for groups in ("none", "data"))
    assert error(two_camps, each) < 0.5 * error(two_camps, one)
    with pytest.raises(InputError, match="needs a group for each region"):
        check_inputs("SvrICA", each, replace(two_camps, groups=None))


def test_co_training_labels_where_known_neighbours_are_fitted_best(build, training, evidence):
    method = build("CoTraining", growth=0.1)
    graph, errors = training.graph(method.links), np.arange(30.0)
    weights = graph.matrix.toarray()[:, evidence.known]
    unlabelled = ~np.isin(np.arange(150), evidence.known)
    local = {r: np.average(errors**2, weights=weights[r]) for r in evidence.unknown if weights[r].any()}
    chosen = method.confident(graph, evidence.known, errors, unlabelled)
    np.testing.assert_allclose([local[region] for region in chosen], sorted(local.values())[:3], rtol=1e-6)
    alone = training.predict(replace(method, rounds=0), evidence).mean
    assert not np.allclose(training.predict(method, evidence).mean, alone)


@pytest.mark.parametrize("name", ["TreeICA", "BoostedICA", "SvrICA"])
def test_one_model_for_all_improves_on_its_bootstrap(build, two_camps, name):
    method = build(name, "Corr-10", "BIAS", samples=4800)
    assert error(two_camps, method) < 0.5 * error(two_camps, method.bootstrap)
