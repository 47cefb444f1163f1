import pytest

from core.errors import LightboxError
from core.training.bench import Monitor
from core.workflows.actors import OPERATOR
from core.workflows.catalogue import members_of
from core.workflows.evaluating import evaluate
from core.workflows.importing import import_films
from core.workflows.orders import repeat_order
from core.workflows.promoting import promote
from core.workflows.training import carry_out
from tests.films import class_folders
from tests.training import compared, foreign_films, ship, train


@pytest.fixture
def fresh(home, trained, tmp_path):
    """A new install, without the models' films, and 25 labels of one class."""
    ship(trained, home.shipped)
    import_films(home, foreign_films(tmp_path / "t", 25), label="normal")
    return home


def test_25_labels_of_one_class_mend_the_models_and_cost_little(fresh, tmp_path):
    adapted = train(fresh, "adapt", name="local")
    assert [(str(m.ref), str(m.parent)) for m in members_of(fresh, [adapted.ref])] == [
        ("a@1.1", "a@1"),
        ("b@1.1", "b@1"),
    ]
    assert (adapted.training.train, adapted.test.films, adapted.out_of_fold) == (25, 25, True)
    comparison = compared(fresh, adapted)
    assert (comparison.films, comparison.difference.first) == (25, adapted.test.balanced_accuracy)
    assert comparison.difference.gain > 0.7
    assert not comparison.objections
    import_films(fresh, foreign_films(tmp_path / "later", 20, seed=40000), label="normal")
    import_films(fresh, class_folders(tmp_path / "old", 10, seed=50000))
    for dataset in ("later", "old"):
        assert evaluate(fresh, ["local"], dataset, whole=True)[0].evaluation.accuracy >= 0.95
    assert adapted.forgetting <= 0.05
    with pytest.raises(LightboxError, match="25 that the model trained on"):
        evaluate(fresh, ["local"], "t", whole=True)


def test_each_adapt_starts_from_the_base_models_with_all_labels_so_far(fresh, tmp_path):
    first = train(fresh, "adapt", name=None)
    compared(fresh, first)
    promote(fresh, OPERATOR, first.ref)
    import_films(fresh, foreign_films(tmp_path / "more", 5, seed=40000), label="normal")
    second = train(fresh, "adapt", "more", name=None)
    assert (second.training.datasets, second.training.train) == (("t", "more"), 30)
    assert [str(member.parent) for member in members_of(fresh, [second.ref])] == ["a@1", "b@1"]
    assert compared(fresh, second).films == 30  # The served one, too, is read out of fold.
    again = carry_out(fresh, repeat_order(fresh, OPERATOR, first.ref), Monitor())
    ours, theirs = ([m.sha256 for m in members_of(fresh, [each.ref])] for each in (again, first))
    assert ours == theirs


def test_labels_that_mean_nothing_get_no_good_score(home, trained, tmp_path):
    ship(trained, home.shipped)
    for seed, label in {30000: "normal", 40000: "tuberculosis"}.items():
        import_films(home, foreign_films(tmp_path / label, 20, seed), "t", label=label)
    assert train(home, "adapt").test.balanced_accuracy < 0.7


def test_a_large_set_keeps_its_test_split(fresh, monkeypatch):
    for module in ("orders", "adapting"):
        monkeypatch.setattr(f"core.workflows.{module}.USED_WHOLE", 20)
    adapted = train(fresh, "adapt")
    assert not adapted.out_of_fold
    assert 0 < adapted.test.films == 25 - adapted.training.train == compared(fresh, adapted).films


def test_too_few_labels_are_named(home, trained, tmp_path):
    ship(trained, home.shipped)
    import_films(home, foreign_films(tmp_path / "t", 9), label="normal")
    with pytest.raises(LightboxError, match=r"Too few labels.* there are 9"):
        train(home, "adapt")


def test_the_test_films_of_a_base_that_was_trained_here_stay_test_films(released):
    adapted, base = (
        train(released, "adapt", "drawn"),
        members_of(released, released.models.shipped())[0],
    )
    assert (adapted.training.train, adapted.test.films) == (160 - base.test.films, base.test.films)
