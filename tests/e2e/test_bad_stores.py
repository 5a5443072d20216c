"""A store that the hub cannot read is reported, and never written to."""

import contextlib
import random
import sqlite3

import pytest

from tests.support.peers import assert_fields

PAGE = 4096


def run_sql(store, statement):
    with contextlib.closing(sqlite3.connect(store, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


def overwrite_a_page_of_mail(store):
    data = bytearray(store.read_bytes())
    start = data.index(b"message 100 ") // PAGE * PAGE
    data[start : start + PAGE] = b"\xff" * PAGE
    store.write_bytes(data)


def replace_with_another_database(store):
    store.unlink()
    run_sql(store, "CREATE TABLE recipes (name)")


DAMAGE = {
    "garbage": lambda store: store.write_bytes(random.Random(1).randbytes(5 * PAGE)),
    "truncated": lambda store: store.write_bytes(store.read_bytes()[: store.stat().st_size // 2]),
    "cut-in-its-header": lambda store: store.write_bytes(store.read_bytes()[:50]),
    "zero-length": lambda store: store.write_bytes(b""),
    "damaged-page": overwrite_a_page_of_mail,
    "another-database": replace_with_another_database,
}


@pytest.fixture
def store(hub):
    """The store of a running hub, with 200 messages in it."""
    alpha = hub.script("alpha")
    for rid in [alpha.begin("MSG", to="alpha", content=f"message {n} " * 9) for n in range(200)]:
        alpha.reply(rid)
    return hub.home / "hub.db"


def assert_reported_and_untouched(hub, code, *files):
    before = [file.read_bytes() for file in files]
    report = hub.launch()
    assert_fields(report, status="error", error_code=code)
    assert str(files[0]) in report["error_message"]
    assert hub.process.wait() != 0
    assert [file.read_bytes() for file in files] == before


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_store(hub, store, damage):
    hub.stop()
    backup = store.read_bytes()
    damage(store)
    assert_reported_and_untouched(hub, "STORE_DAMAGED", store)
    store.write_bytes(backup)
    assert len(hub.start().script("alpha").whole_inbox()) == 200


def test_a_damaged_store_keeps_the_log_that_a_crash_left(hub, store):
    hub.kill()
    DAMAGE["garbage"](store)
    assert_reported_and_untouched(hub, "STORE_DAMAGED", store, hub.home / "hub.db-wal")


def test_an_emptied_store_keeps_the_log_that_a_crash_left(hub, store):
    hub.kill()
    DAMAGE["zero-length"](store)
    assert_reported_and_untouched(hub, "STORE_DAMAGED", store, hub.home / "hub.db-wal")


def test_a_store_from_a_newer_version(hub, store):
    hub.stop()
    [(version,)] = run_sql(store, "PRAGMA user_version")
    run_sql(store, f"PRAGMA user_version = {version + 1}")
    assert_reported_and_untouched(hub, "STORE_TOO_NEW", store)


def test_a_store_that_a_newer_version_upgraded_just_before_it_crashed(hub, store):
    # While the hub has the store open, the change stays in the write-ahead log.
    run_sql(store, "PRAGMA user_version = 1000")
    hub.kill()
    assert_reported_and_untouched(hub, "STORE_TOO_NEW", store, hub.home / "hub.db-wal")
