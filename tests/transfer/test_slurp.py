import hashlib
import json
from base64 import b64decode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub import HubbubError
from hubbub.client.transfer import bounds, slurp


def packer_of(files):
    packer = slurp.Packer()
    for name, data in files.items():
        starts = range(0, len(data), bounds.SLICE_BYTES)
        list(packer.add(name, (data[at : at + bounds.SLICE_BYTES] for at in starts)))
    return packer


def packed(files):
    packer = packer_of(files)
    return packer.header("name", "now") + b"".join(packer.body)


def unpacked(archive):
    return {each.path: b"".join(slurp.content(archive, each)) for each in slurp.entries(archive)}


@pytest.fixture
def vectors(shared):
    folder = shared / "vectors/agentchat"
    listed = json.loads((folder / "slurp.json").read_bytes())["archives"]
    return [((folder / each["archive"]).read_bytes(), each) for each in listed]


def test_the_vectors_unpack_as_the_original_unpacks_them(vectors):
    for archive, vector in vectors:
        assert hashlib.sha256(archive).hexdigest() == vector["sha256"]
        assert unpacked(archive) == {
            file["path"]: b64decode(file.get("unpacked_b64", file["packed_b64"]))
            for file in vector["files"]
        }


def test_the_lossless_vectors_pack_to_the_same_bytes(vectors):
    for archive, vector in vectors[:2]:
        lines = archive.decode().partition("# MANIFEST")[0].splitlines()
        said = dict(line[2:].split(": ") for line in lines if ": " in line)
        packer = packer_of({f["path"]: b64decode(f["packed_b64"]) for f in vector["files"]})
        header = packer.header(said["name"], said["created"], said.get("description", ""))
        assert header + b"".join(packer.body) == archive


def test_weakness_18_what_text_entries_lose_survives(vectors):
    files = {file["path"]: b64decode(file["packed_b64"]) for file in vectors[2][1]["files"]}
    assert unpacked(packed(files)) == files


PIECES = [b"\n", b"\r", b"a", b"\0", b"\xff", "🚀".encode(), b"=== END a ===", b"=== b ===", b"#"]
NAMES = ["a", "b", "END a", "a [binary]", "a ===", " d/é"]


@given(st.dictionaries(st.sampled_from(NAMES), st.lists(st.sampled_from(PIECES)), min_size=1))
def test_any_content_under_any_name_survives(pieces):
    files = {name: b"".join(each) for name, each in pieces.items()}
    assert unpacked(packed(files)) == files


@pytest.mark.parametrize("extra", [-1, 0, 1])
def test_files_around_the_size_of_a_slice_survive(extra):
    files = {"a": b"x" * (bounds.SLICE_BYTES + extra - 1) + b"\n"}
    assert unpacked(packed(files)) == files


@pytest.mark.parametrize(
    ("archive", "reason"),
    [
        (b"no archive", "no files"),
        (b"#\n=== a ===\ntext\n", "ends in the middle"),
        (b"#\n=== a [binary] ===\n!!!!\n=== END a ===", "base64"),
        (b"#\n=== a [binary] ===\nQUJDR\n=== END a ===", "base64"),
        (b"#" + b"\n=== a ===\n\n=== END a ===" * (bounds.FILES + 1), "more than 10,000"),
    ],
    ids=["other", "cut", "letters", "length", "count"],
)
def test_a_broken_archive_is_refused(archive, reason):
    with pytest.raises(HubbubError, match=reason):
        unpacked(archive)


@pytest.mark.parametrize(
    "path",
    [
        "../a",
        "a/../../b",
        "/etc/a",
        "a//b",
        "..\\a",
        "a\x1b",
        "d/" * 32 + "a",
        "a" * 256,
        "é" * 513,
    ],
    ids=range(9),
)
def test_an_unsafe_path_is_refused(path):
    with pytest.raises(HubbubError, match="is refused"):
        unpacked(f"#\n=== {path} ===\n\n=== END {path} ===\n".encode())
