"""What hubbub makes of the events that its plugin for opencode sends."""

from hubbub.hosts.table import HOSTS


def test_a_patch_edits_each_file_that_it_names(tmp_path):
    patch = "*** Begin Patch\n*** Update File: a.py\n+*** Add File: no\n*** Delete File: b.py\n"
    fields = {"name": "edit", "cwd": str(tmp_path), "args": {"patchText": patch}}
    event = HOSTS["opencode"].hooks().read(fields)
    assert event.edits == [str(tmp_path / "a.py"), str(tmp_path / "b.py")]
    assert event.turn is None
