"""A film carries the gate's remark, of which "looks lateral" is one."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("films", sa.Column("flag", sa.String))
    op.execute("UPDATE films SET flag = 'It looks like a lateral view.' WHERE looks_lateral")
    op.drop_column("films", "looks_lateral")
