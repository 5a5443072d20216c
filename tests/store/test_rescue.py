import os
import sqlite3
from contextlib import closing

import pytest

from hubbub.store import backup
from hubbub.store.connection import open_store


def test_a_rescue_that_is_not_sound_leaves_no_file(tmp_path):
    with closing(open_store(str(tmp_path / "hub.db"))) as db:
        db.execute("PRAGMA writable_schema = ON")
        db.execute("DELETE FROM sqlite_master WHERE name = 'posted'")
        with pytest.raises(backup.UnsoundError, match="never used"):
            backup.rescue(db, str(tmp_path / "rescued.db"))
    assert not list(tmp_path.glob("rescued*"))


def test_a_deleted_log_is_put_back_though_a_reader_holds_up_the_checkpoint(tmp_path):
    store = str(tmp_path / "hub.db")
    with closing(open_store(store)) as db, closing(backup.reader(store)) as reader:
        db.execute("PRAGMA busy_timeout = 0")
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM messages").fetchall()
        backup.go_on_after(db, 7, now=1)
        os.unlink(f"{store}-wal")
        backup.put_back(db, store)
    assert backup.extent(store).newest == 7


def test_a_file_that_is_no_store_has_no_extent(tmp_path):
    assert backup.extent(str(tmp_path / "absent.db")) is None
    with closing(sqlite3.connect(":memory:")) as db:
        assert backup.extent_of(db) is None
