import json
from pathlib import Path


def test_mail_on_a_team_hub_is_exported_within_its_rate_limit(connected, ok, home):
    files = [{"name": f"{number}.txt", "data": "aGk="} for number in range(30)]
    connected.script("far").call("MSG", to="ada", content="files", attachments=files)
    connected.configure({"limits.rate": 5})
    assert json.loads(ok("export", "--attachments", "saved").stdout)["body"] == "files"
    assert [file.read_text() for file in Path("saved").glob("m*/*")] == ["hi"] * 30
    assert not (home / "hub.db").exists()
