"""`show --save`."""

import os
import resource
from pathlib import Path

import pytest

from hubbub.apps.cli.commands.mail.saving import save

EVERY_BYTE = bytes(range(256)) * 3 + b"\r\n"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_attachments_and_a_bytes_body_are_saved_exactly(ok, bob):
    Path("a.dat").write_bytes(EVERY_BYTE)
    Path("empty").touch()
    ok("send", "bob", "--type", "bytes", "--attach", "a.dat", "--attach", "empty", input=b"\xff\0")
    page = ok("inbox", "--as", "bob").stdout
    assert "A body of 2 bytes" in page
    assert "Attached (770 bytes): a.dat" in page
    assert "`hubbub show m1 --save DIR --as bob`" in page
    assert "Saved in/box/a.dat" in ok("show", "m1", "--save", "in/box", "--as", "bob").stdout
    again = ok("show", "m1", "--save", "in/box", "--json").json
    assert again["saved"] == ["in/box/a.dat", "in/box/empty", "in/box/m1.bin"]
    assert contents("in/box") == {"a.dat": EVERY_BYTE, "empty": b"", "m1.bin": b"\xff\0"}


def test_plain_text_has_nothing_to_save(ok, bob):
    ok("send", "bob", "hi")
    assert "nothing to save" in ok("show", "m1", "--save", "out").stdout


def test_a_failed_save_leaves_no_part_and_the_mail_unread(ok, fails, bob):
    def small_files_only():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))

    Path("big").write_bytes(bytes(500_000))
    ok("send", "bob", "hi", "--attach", "big")
    show = ["show", "m1", "--as", "bob", "--save"]
    fails("FILE_ERROR", *show, "big")
    fails("FILE_ERROR", *show, "out", preexec_fn=small_files_only)
    assert contents("out") == {}
    assert bob.state("m1") == "queued"


def test_a_different_file_is_never_overwritten():
    paths = [save("out", "r.txt", data) for data in (b"one", b"two", b"one", b"three", b"two")]
    assert paths == ["out/r.txt", "out/r-2.txt", "out/r.txt", "out/r-3.txt", "out/r-2.txt"]
    assert contents("out") == {"r.txt": b"one", "r-2.txt": b"two", "r-3.txt": b"three"}


def test_a_link_or_a_pipe_in_the_folder_is_left_alone():
    os.mkdir("out")
    os.symlink("../outside", "out/a")
    os.mkfifo("out/a-2")
    assert save("out", "a", b"") == "out/a-3"
    assert os.listdir() == ["out"]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("../up.txt", "up.txt"),
        ("sub/down.txt", "down.txt"),
        ("..\\..\\win.ini", "win.ini"),
        ("..", "attachment"),
        ("", "attachment"),
        ("a\0b\n\u202e\ud800:.txt", "a_b____.txt"),
        ("NUL.txt", "_NUL.txt"),
        ("résumé 1.pdf", "résumé 1.pdf"),
        ("日" * 300 + ".txt", "日" * 78 + ".txt"),
        ("a." + "b" * 300, "a." + "b" * 238),
    ],
)
def test_any_name_becomes_one_file_in_the_folder(name, saved):
    save("out", name, b"data")
    assert os.listdir() == ["out"]
    assert contents("out") == {saved: b"data"}
