import pytest

from core.datasets.patients import patient_key


def key(identifier, issuer="a", secret=b"1", zero_is_id=False):
    return patient_key(secret, issuer, identifier, zero_is_id=zero_is_id)


@pytest.mark.parametrize(
    "identifier", ["", " ", "0", "0000", "ANONYMOUS", "anon", "N/A", "Unknown", "-", "XXXX"]
)
def test_a_placeholder_is_unknown(identifier):
    assert key(identifier) is None


def test_the_key_depends_on_id_issuer_and_secret():
    assert len({key("17"), key("18"), key("17", "b"), key("17", secret=b"2")}) == 4


def test_a_spreadsheet_does_not_change_a_patient():
    assert key("17") == key("17.0") == key("0017") == key(key("17"), secret=b"2")
    assert key("0", zero_is_id=True)
