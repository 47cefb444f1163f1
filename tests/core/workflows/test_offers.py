from itertools import chain

import pytest

from core.errors import Forbidden, LightboxError, NotFound, TooOften
from core.workflows import offers
from core.workflows.importing import import_films
from core.workflows.labelled import holdings
from tests.films import chest, dicom, encoded
from tests.stored import export, exported, files_holding, rows_of, sql


@pytest.fixture
def offer(staffed):
    offers.set_open(staffed.home, staffed.admin, True)
    return lambda seed=0, client="here": offers.offer(
        staffed.home, encoded(chest(seed)), True, "covid", client
    )


def stored(home):
    return list((home.folder / "films").rglob("*.png"))


def test_offers_are_off_until_an_admin_switches_them_on(staffed):
    with pytest.raises(Forbidden):
        offers.offer(staffed.home, encoded(chest()), True, "", "here")


@pytest.mark.parametrize(
    ("data", "consent", "suggestion"),
    [
        (encoded(chest()), False, ""),
        (encoded(chest()), True, "<b>"),
        (dicom(chest()), True, ""),
        (encoded(chest(size=(40, 2049))), True, ""),
    ],
    ids=["no tick", "suggestion", "dicom", "large"],
)
def test_a_bad_offer_keeps_nothing(staffed, offer, data, consent, suggestion):
    with pytest.raises(LightboxError):
        offers.offer(staffed.home, data, consent, suggestion, "here")
    assert not stored(staffed.home)


def test_an_offer_is_used_only_once_cleared_and_labelled_and_can_be_withdrawn(staffed, offer):
    home, code = staffed.home, offer()

    def reaches():
        return [
            len(found)
            for found in (
                exported(home),
                rows_of(home, "history"),
                list(chain(*holdings(home, ["Visitors' films"])[1:])),
            )
        ]

    assert staffed.take(staffed.first) == []
    (film,) = staffed.take(staffed.first, "offered")
    with pytest.raises(LightboxError, match="identifies"):
        staffed.label(staffed.first, film, "normal")
    staffed.label(
        staffed.first,
        film,
        action="undo",
        undoes=staffed.label(staffed.first, film, "normal", cleared=True),
    )
    assert reaches() == [0, 0, 0]
    staffed.label(staffed.first, film, "normal", cleared=True)
    sql(home, "UPDATE offers SET expires_at = '2000-01-01'")
    offers.expire(home)
    assert (reaches(), staffed.current(film)) == ([1, 3, 1], ("labelled", "normal"))
    assert not files_holding(home, code)
    offers.withdraw(home, f" {code.upper()} ")
    assert not files_holding(home, film)
    with pytest.raises(NotFound):
        offers.withdraw(home, code)


def test_uncleared_offers_expire_and_declined_ones_soon(staffed, offer):
    offer(0), offer(1)
    staffed.label(
        staffed.first, staffed.take(staffed.first, "offered")[0], "(identifying)", cleared=True
    )
    for hours, left in [(0, 2), (2, 1), (30 * 24, 0)]:
        sql(staffed.home, f"UPDATE offers SET expires_at = datetime(expires_at, '-{hours} hours')")
        offers.expire(staffed.home)
        assert (len(stored(staffed.home)), exported(staffed.home)) == (left, {})


def test_a_code_never_deletes_an_imported_film(staffed, offer):
    staffed.add([(0, "tb")])
    offers.withdraw(staffed.home, offer(0))
    assert (len(stored(staffed.home)), exported(staffed.home)["0.png"]["dataset"]) == (1, "t")


def test_offers_are_limited_in_rate_and_in_size(offer, monkeypatch):
    for seed in range(offers.PER_CLIENT):
        offer(seed)
    with pytest.raises(TooOften, match="Too many"):
        offer(99)
    assert offer(99, "elsewhere")
    monkeypatch.setattr(offers, "MAX_UNCLEARED_BYTES", 100_000)
    with pytest.raises(TooOften, match="no room"):
        offer(100, "elsewhere")


def test_a_cleared_film_that_turns_out_to_identify_someone_is_held_back_again(staffed, offer):
    offer()
    (film,) = staffed.take(staffed.first, "offered")
    staffed.label(staffed.first, film, "normal", cleared=True)
    staffed.label(staffed.second, film, "(identifying)")
    assert exported(staffed.home) == {}
    sql(staffed.home, "UPDATE offers SET expires_at = datetime(expires_at, '-2 hours')")
    offers.expire(staffed.home)
    assert not stored(staffed.home)


def test_a_withdrawal_follows_the_film_into_other_datasets(staffed, offer, tmp_path):
    code = offer()
    staffed.label(staffed.first, staffed.take(staffed.first, "offered")[0], "normal", cleared=True)
    import_films(staffed.home, export(staffed.home, tmp_path / "merged.zip"))
    offers.withdraw(staffed.home, code)
    assert (stored(staffed.home), exported(staffed.home)) == ([], {})
