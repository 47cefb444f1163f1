import pytest
from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine
from sqlalchemy.exc import IntegrityError

from core.errors import LightboxError
from core.workflows.home import Home
from db.database import MIGRATIONS, Database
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


def test_a_first_schema_database_is_upgraded_with_its_rows(tmp_path):
    with create_engine(f"sqlite:///{tmp_path}/old.db").begin() as connection:
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, "0001")
        connection.exec_driver_sql("INSERT INTO film_groups VALUES (1, 'test'), (2, 'train')")
        connection.exec_driver_sql(
            "INSERT INTO films (digest, width, height, tags, fingerprint, looks_lateral, group_id,"
            " copy_set, created_at) VALUES ('a', 1, 1, '{}', x'00', 1, 1, 1, '2027-01-01'),"
            " ('b', 1, 1, '{}', x'00', 0, 2, 2, '2027-01-01')"
        )
    with Database(tmp_path / "old.db").read() as connection:
        rows = connection.exec_driver_sql("SELECT split, reserved FROM film_groups").all()
        flags = connection.exec_driver_sql("SELECT flag FROM films").scalars().all()
    assert (rows, flags) == ([("test", 1), ("train", 0)], ["It looks like a lateral view.", None])
