import pytest

from core.errors import Forbidden, LightboxError, NotFound, TooOften
from core.workflows import accounts
from core.workflows.actors import OPERATOR
from core.workflows.logins import identify, log_in, log_out
from tests.stored import files_holding, sql

PASSWORD = "correct horse"


@pytest.fixture
def token(home):
    accounts.add_user(home, OPERATOR, "Reader", "annotator", PASSWORD)
    return log_in(home, " reader", PASSWORD, "here")


def test_neither_password_nor_token_is_stored(home, token):
    assert identify(home, token).name == "Reader"
    assert sql(home, "SELECT password_hash FROM users")[0][0].startswith("$argon2id$")
    assert files_holding(home, PASSWORD) == files_holding(home, token) == []


@pytest.mark.parametrize(
    "end",
    [
        log_out,
        lambda home, _: sql(home, "UPDATE tickets SET expires_at = '2000-01-01'"),
        lambda home, _: accounts.set_disabled(home, OPERATOR, "reader", True),
        lambda home, _: accounts.reset_password(home, OPERATOR, "reader"),
    ],
    ids=["logout", "expiry", "disabled", "reset"],
)
def test_a_login_ends(home, token, end):
    end(home, token)
    assert identify(home, token) is None


def test_a_disabled_account_cannot_log_in(home, token):
    accounts.set_disabled(home, OPERATOR, "reader", True)
    with pytest.raises(Forbidden):
        log_in(home, "reader", PASSWORD, "here")


def test_guessing_is_throttled_without_locking_the_owner_out(home, token):
    for _ in range(5):
        with pytest.raises(Forbidden):
            log_in(home, "reader", "a guess", "there")
    with pytest.raises(TooOften):
        log_in(home, "reader", PASSWORD, "there")
    assert all(log_in(home, "reader", PASSWORD, "here") for _ in range(6))
    sql(home, "UPDATE attempts SET expires_at = '2000-01-01'")
    assert log_in(home, "reader", PASSWORD, "there")


def test_the_first_admins_link_works_once_and_is_no_login(home):
    old, link = (accounts.first_admin(home, "admin", None) for _ in "12")
    assert identify(home, link) is None
    with pytest.raises(LightboxError, match="8 to"):
        accounts.accept_link(home, link, "chief", "short")
    assert identify(home, accounts.accept_link(home, link, "chief", PASSWORD)).is_admin
    for used in (old, link):
        with pytest.raises(NotFound):
            accounts.accept_link(home, used, "another", PASSWORD)
    assert accounts.first_admin(home, "admin", None) is None
    with pytest.raises(LightboxError, match="only admin"):
        accounts.set_disabled(home, OPERATOR, "chief", True)


def test_a_secret_makes_the_first_admin_and_no_later_one(home):
    for password in (PASSWORD, "another password"):
        assert accounts.first_admin(home, "admin", password) is None
    assert identify(home, log_in(home, "admin", PASSWORD, "here")).is_admin


def test_an_annotator_manages_no_account(home, token):
    with pytest.raises(Forbidden):
        accounts.add_user(home, identify(home, token), "me", "admin")
