import numpy as np

from core.annotation.coverage import covering_order, embed


def test_each_kind_of_film_comes_early_and_those_labelled_already_come_late():
    rng = np.random.default_rng(0)
    kinds = np.repeat(range(5), 40)
    points = embed([rng.normal(size=(5, 50))[kinds] + rng.normal(0, 0.3, (200, 50))])
    labelled = np.zeros(200, bool)
    assert sorted(kinds[covering_order(points, labelled, ~labelled, 5)]) == list(range(5))
    labelled[:10] = True
    order = covering_order(points, labelled, ~labelled, 999)
    assert sorted(order) == list(range(10, 200))
    assert 0 not in kinds[order[:20]]
