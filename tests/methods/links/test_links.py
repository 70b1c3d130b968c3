import numpy as np
import pytest
from scipy.stats import spearmanr

from fhcr_dask.catalog.link_names import parse_links
from fhcr_dask.catalog.names import Catalog
from fhcr_dask.core.graph import Graph
from fhcr_dask.core.method import Training
from fhcr_dask.methods.links.correlation import PartialCorrelation, RankCorrelation
from fhcr_dask.methods.shared.centring import centred_history
from tests.building import split


@pytest.fixture(scope="module")
def training(swiss):
    return split(swiss, 50)[0]


@pytest.mark.parametrize(
    ("name", "edges", "isolated"),
    [
        ("Prox-20km", 233_832, 0),
        ("Prox-10km", 67_076, 10),
        ("Prox-5km", 17_620, 155),
        ("Prox-10km-Wt", 67_076, 10),
        ("Corr-0.80", 27_832, 831),
        ("Corr-0.60", 263_082, 99),
        ("Corr-0.80-Min-10", 40_606, 0),
        ("Corr-0.80-Min-20", 57_857, 0),
        ("Corr-10", 23_520, 0),
        ("Corr-100-Wt", 235_200, 0),
    ],
)
def test_sizes_on_the_swiss_data(training, name, edges, isolated):
    links = parse_links(Catalog(), name)[1]
    graph = training.graph(links)
    assert (len(graph.neighbour), (graph.degree == 0).sum()) == (edges, isolated)
    assert links.edges(training.panel) == pytest.approx(edges, rel=0.4)


def test_rank_and_partial_correlation(country):
    training, rows = Training(country), np.arange(5)
    history = centred_history(training)
    np.testing.assert_allclose(RankCorrelation().scorer(training)(rows), spearmanr(history.T)[0][rows])
    precision = np.linalg.inv(np.corrcoef(history) + 10 * np.eye(len(history)))
    partial = -precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    np.testing.assert_allclose(
        PartialCorrelation().scorer(training)(rows)[:, 5:], partial[rows, 5:], atol=1e-12
    )


def test_a_table_keeps_isolated_regions():
    graph = Graph.from_edges(4, np.array([2, 0, 1]), np.array([0, 2, 1]), np.array([0.5, 1, 1]))
    again = Graph.from_table(graph.to_table())
    assert again.degree.tolist() == [1, 0, 1, 0]
    assert again.weight.tolist() == [1, 0.5]
