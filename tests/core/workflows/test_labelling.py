from concurrent.futures import ThreadPoolExecutor

import pytest

from core.errors import Forbidden, LightboxError
from core.workflows import browsing, queues
from core.workflows.agreement import agreement
from core.workflows.datasets import configure
from core.workflows.labelling import own_history, void_labels
from tests.stored import events, rows_of, sql

FOUR = "COVID-19, Pneumonia, Tuberculosis, Normal"


def test_row_22_two_people_get_different_films_and_a_lease_expires(staffed):
    staffed.add(2)
    first, second = staffed.take(staffed.first), staffed.take(staffed.second)
    assert len(first) == len(second) == 1
    assert first != second
    assert staffed.take(staffed.admin) == []
    sql(
        staffed.home,
        "UPDATE leases SET expires_at = '2000-01-01' WHERE user_id = ?",
        staffed.first.id,
    )
    assert staffed.take(staffed.admin) == first
    assert queues.take(staffed.home, staffed.first, 1, "unlabelled", "", first, ()) == {
        "films": [],
        "lost": first,
    }


def test_row_22_eight_people_at_once_share_no_film(staffed):
    staffed.add(50)
    with ThreadPoolExecutor(8) as pool:
        taken = list(pool.map(staffed.take, [staffed.person(f"p{n}") for n in range(8)]))
    assert len({film for films in taken for film in films}) == 8 * (1 + queues.AHEAD)


def test_the_order_of_a_queue_does_not_follow_the_import(staffed):
    films, order = staffed.add(20), []
    while taken := staffed.take(staffed.first):
        order.append(taken[0])
        staffed.label(staffed.first, taken[0], "normal")
    assert sorted(order) == sorted(films)
    assert order != films


def test_a_skipped_film_goes_to_others_until_it_is_brought_back(staffed):
    films = staffed.add(1)
    staffed.label(staffed.first, staffed.take(staffed.first)[0], action="skip")
    assert staffed.take(staffed.first) == []
    assert queues.progress(staffed.home, staffed.first, 1, "unlabelled") == {
        "left": 0,
        "skipped": 1,
    }
    assert staffed.take(staffed.second) == films
    queues.release(staffed.home, staffed.second, "")
    queues.bring_back_skipped(staffed.home, staffed.first)
    assert staffed.take(staffed.first) == films


def test_row_25_a_correction_and_its_undo_are_three_events(staffed):
    (film,) = staffed.add(1)
    staffed.label(staffed.first, film, "normal", seconds=2.5)
    token = staffed.label(staffed.first, film, "tuberculosis")
    assert [event.value for event in own_history(staffed.home, staffed.first, 0, 9)] == [
        "tuberculosis"
    ]
    with pytest.raises(Forbidden):
        staffed.label(staffed.second, film, action="undo", undoes=token)
    staffed.label(staffed.first, film, action="undo", undoes=token)
    history = rows_of(staffed.home, "history")
    assert [(row["kind"], row["value"], row["who"], row["seconds"]) for row in history] == [
        ("read", "normal", "first", "2.5"),
        ("read", "tuberculosis", "first", ""),
        ("revoked", "", "first", ""),
    ]
    assert history[0]["when"] < history[1]["when"] < history[2]["when"]
    assert staffed.current(film) == ("labelled", "normal")


def test_a_label_sent_twice_is_stored_once_and_a_bad_one_not_at_all(staffed):
    (film,) = staffed.add(1)
    token = staffed.label(staffed.first, film, "normal")
    staffed.label(staffed.first, film, "normal", token=token)
    for target, value, fields in [
        (film, "covid", {"token": token}),
        (film, "flu", {}),
        ("0" * 64, "covid", {}),
    ]:
        with pytest.raises(LightboxError):
            staffed.label(staffed.first, target, value, **fields)
    assert events(staffed.home) == [("read", "normal")]


def test_two_reads_that_differ_wait_for_adjudication(staffed):
    films = (film,) = staffed.add(1)
    configure(staffed.home, staffed.admin, 1, FOUR, 2, False)
    staffed.label(staffed.first, film, "normal")
    assert (staffed.take(staffed.first, "second"), staffed.take(staffed.second, "second")) == (
        [],
        films,
    )
    staffed.label(staffed.second, film, "covid")
    assert (staffed.current(film), staffed.take(staffed.admin, "disputed")) == (
        ("conflict", None),
        films,
    )
    with pytest.raises(LightboxError, match="labelled covid"):
        configure(staffed.home, staffed.admin, 1, "normal, TB", 2, False)
    with pytest.raises(Forbidden):
        staffed.take(staffed.first, "disputed")
    with pytest.raises(Forbidden):
        staffed.label(staffed.first, film, "normal", adjudicating=True)
    staffed.label(staffed.admin, film, "covid", adjudicating=True)
    assert (staffed.current(film), staffed.take(staffed.admin, "disputed")) == (
        ("labelled", "covid"),
        [],
    )


def test_settings_and_voiding_change_current_labels(staffed):
    (film,) = staffed.add([(1, "covid")])
    staffed.label(staffed.first, film, "normal")
    assert staffed.current(film) == ("labelled", "normal")
    with pytest.raises(LightboxError, match="keep that"):
        configure(staffed.home, staffed.admin, 1, "covid\nTB", 1, False)
    configure(staffed.home, staffed.admin, 1, f"{FOUR}, Effusion", 1, True)
    assert (staffed.current(film), staffed.take(staffed.admin, "disputed")) == (
        ("labelled", "covid"),
        [film],
    )
    assert void_labels(staffed.home, staffed.admin, "First") == 1
    assert staffed.take(staffed.admin, "disputed") == []
    assert events(staffed.home) == [("imported", "covid"), ("read", "normal"), ("revoked", None)]


def test_a_read_is_blind_until_the_reader_has_been_shown_a_label(staffed):
    films = staffed.add([(1, "covid"), (2, "covid")])
    sql(staffed.home, "UPDATE members SET doubt = 1 WHERE film_id = 1")
    with pytest.raises(Forbidden):
        browsing.models_on(staffed.home, staffed.first, None, films[0])
    assert staffed.take(staffed.first, "wrong") == films[:1]
    assert queues.review(staffed.home, staffed.first, 1, films[0])["value"] == "covid"
    with pytest.raises(Forbidden):
        queues.review(staffed.home, staffed.first, 1, films[1])
    assert [queues.open_film(staffed.home, staffed.first, 1, film)["seen"] for film in films] == [
        True,
        False,
    ]
    browsing.browse(staffed.home, staffed.admin, browsing.Filters(), 1, 1)
    for actor in (staffed.first, staffed.admin):
        for film in films:
            staffed.label(actor, film, "normal")
    assert [row["blind"] for row in rows_of(staffed.home, "history")[2:]] == [
        "False",
        "True",
        "True",
        "False",
    ]
    assert staffed.take(staffed.second, "wrong") == []
    found = agreement(staffed.home, staffed.admin, 1)
    assert (found.shared_films, [(each.name, each.blind) for each in found.annotators]) == (
        0,
        [("admin", 1), ("first", 1)],
    )


def test_the_browser_filters(staffed):
    films = staffed.add([(1, "covid"), (2, "normal"), (3, "")])
    staffed.label(staffed.first, films[1], "(too-poor)")
    sql(staffed.home, "UPDATE members SET disagreement = 1 WHERE film_id = 3")
    sql(staffed.home, "UPDATE entries SET source = 'there' WHERE film_id = 1")
    for filters, wanted in [
        ({"dataset": 1}, [0, 1, 2]),
        ({"dataset": 2}, []),
        ({"label": "covid"}, [0]),
        ({"label": "(too-poor)"}, [1]),
        ({"label": "(unlabelled)"}, [2]),
        ({"source": "there"}, [0]),
        ({"annotator": staffed.first.id}, [1]),
        ({"disagree": True}, [2]),
        ({"disagree": True, "label": "covid"}, []),
    ]:
        shelf = browsing.browse(staffed.home, staffed.admin, browsing.Filters(**filters), 0, 9)
        assert ([films.index(film.digest) for film in shelf.films], shelf.total) == (
            wanted,
            len(wanted),
        )
