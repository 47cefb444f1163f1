import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import IntegrityError

from core.errors import LightboxError
from core.workflows.home import Home
from db.database import Database
from db.tables import metadata


def test_the_migrations_build_the_schema(tmp_path):
    with Database(tmp_path / "100% a?b.db").read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_label_cannot_be_changed(trained):
    with pytest.raises(IntegrityError, match="append-only"), trained.db.write() as connection:
        connection.exec_driver_sql("UPDATE labels SET value = 'covid'")


def test_a_newer_database_is_refused(home):
    with home.db.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(LightboxError, match="newer Lightbox"):
        _ = Home(home.folder).db


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "lightbox.db").write_text("not a database" * 99)
    with pytest.raises(LightboxError, match="Cannot open"):
        _ = Home(tmp_path).db
    assert (tmp_path / "lightbox.db").read_text() == "not a database" * 99
