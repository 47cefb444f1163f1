from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.annotation.consensus import claim, current_label

VALUES = {"c": "covid", "n": "normal", "?": "(unsure)", "x": "foreign"}
KINDS = {"I": "imported", "R": "imported", "A": "adjudicated"}


def policy(reads):
    return SimpleNamespace(classes=("covid", "normal"), reads=reads, offers=False)


def events(text):
    """Imported, Reference, Adjudicated, or a reader's digit; then the value."""
    return [
        SimpleNamespace(
            kind=KINDS.get(who, "read"),
            value=VALUES[value],
            user_id=who,
            reference=who == "R",
            blind=True,
            cleared=None,
        )
        for who, value in text.split()
    ]


@pytest.mark.parametrize(
    ("reads", "given_", "state", "label", "disputed", "needs"),
    [
        (1, "", "unlabelled", None, False, "label"),
        (1, "Ix", "unlabelled", None, False, "label"),
        (1, "Ic", "labelled", "covid", False, "check"),
        (1, "Ic In", "conflict", None, True, "check"),
        (1, "Ic 1n", "labelled", "normal", False, None),
        (1, "1c 1n", "labelled", "normal", False, None),
        (1, "1c 2n", "conflict", None, True, None),
        (2, "1n", "unlabelled", None, False, "second"),
        (2, "1n 1n", "unlabelled", None, False, "second"),
        (2, "Ic 1n", "labelled", "covid", False, "second"),
        (2, "Ic 1n 2n", "labelled", "normal", False, None),
        (2, "Ic 1c 2n", "conflict", None, True, None),
        (2, "Ic 1?", "excluded", None, False, "second"),
        (2, "1? 2n", "conflict", None, True, None),
        (1, "Rc 1c", "labelled", "covid", False, None),
        (1, "Rc 1n 2n", "labelled", "covid", True, None),
        (1, "Rc 1?", "excluded", "covid", True, None),
        (1, "Rc Rn 1n", "conflict", None, True, None),
        (2, "Rc An", "labelled", "normal", False, None),
        (1, "Ic A?", "excluded", None, False, None),
    ],
)
def test_the_rule(reads, given_, state, label, disputed, needs):
    current = current_label(policy(reads), events(given_))
    assert (current.state, current.label, current.disputed, current.needs) == (
        state,
        label,
        disputed,
        needs,
    )


@pytest.mark.parametrize(
    ("own", "copy", "state"),
    [
        ("Ic", "In", "conflict"),
        ("Ic", "1n", "conflict"),
        ("1c", "In", "labelled"),
        ("Ac", "An", "labelled"),
        ("", "In", "unlabelled"),
    ],
)
def test_a_near_copy_contests_a_label_but_gives_none(own, copy, state):
    assert current_label(policy(1), events(own), [claim(policy(1), events(copy))]).state == state


def histories(who):
    return st.lists(st.tuples(st.sampled_from(who), st.sampled_from("cn?x")).map("".join)).map(
        " ".join
    )


@given(st.integers(1, 2), histories("IRA123"), histories("IR123"))
def test_the_last_adjudication_stands_whatever_follows(reads, before, after):
    current = current_label(policy(reads), events(f"{before} An {after}"))
    assert (current.state, current.label, current.disputed) == ("labelled", "normal", False)


@given(st.integers(1, 2), histories("I123"))
def test_no_reader_overrides_a_reference(reads, others):
    assert current_label(policy(reads), events(f"Rc {others}")).label == "covid"


@given(st.integers(1, 2), histories("IR123"))
def test_a_film_that_a_reader_is_unsure_of_is_not_trained_on(reads, before):
    assert current_label(policy(reads), events(f"{before} 1?")).state != "labelled"
