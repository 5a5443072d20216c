import pytest

from hubbub.local.project import current_project

CLEAN = '[team]\nname = "payments"\nmembers = ["ada", "bob"]\n'
TEAM = ("team:payments", ("ada", "bob"))


@pytest.fixture
def read(tmp_path):
    def read(content):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / ".hubbub.toml").write_bytes(data)
        warnings = []
        project = current_project(tmp_path, warnings.append)
        return (project.id, project.members), warnings

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.upper(),
        CLEAN.title(),
        '[team]\nname = " payments "\nmembers = ["@ada", " Bob", "ADA"]',
        '[Team]\nname = "payments"\n[team]\nmembers = ["ada", "bob"]',
        CLEAN + '[relay]\nurl = ""',
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == (TEAM, [])


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (CLEAN + "Colour = 1", "line 4: the key 'Colour' is unknown"),
        (CLEAN + "\n[theme]\na = 1", "line 5: 'theme' is unknown"),
        ('url = "x"\n' + CLEAN, "line 1: 'url' is unknown here; it belongs under [relay]"),
        ('relay = "x"\n' + CLEAN, "line 1: 'relay' must be a section"),
        (CLEAN + 'NAME = "other"', "given twice"),
        (CLEAN.replace('"bob"', '"bob", 7'), "line 3: the member 7 is not a name"),
        (CLEAN.replace('"bob"', '"bob", "two words"'), "'two words' is not a name"),
        (CLEAN + '[Relay]\nURL = "nats://me:s3cret@localhost"', "line 5: the relay is no hubbub"),
        (CLEAN + "[relay]\nurl = 4222", "no hubbub hub"),
        (CLEAN + '[relay]\nurl = "WSS://me:s3cret@localhost"', "line 5: the relay is not used"),
    ],
)
def test_a_lesser_mistake_gets_a_warning_and_the_rest_applies(read, content, hint):
    team, (warning,) = read(content)
    assert team == TEAM
    assert hint in warning
    assert "s3cret" not in warning


def test_members_must_be_a_list(read):
    team, (warning,) = read('[team]\nname = "a"\nmembers = "ada"')
    assert team == ("team:a", ())
    assert "line 3: members must be a list" in warning


def test_members_alone_make_one_project_of_the_folders_below(read, tmp_path):
    expected = (f"path:{tmp_path}", ("ada", "ada/claude-api"))
    assert read('[team]\nmembers = ["ada", "ada/claude-api"]') == (expected, [])
    (tmp_path / "deep").mkdir()
    below = current_project(tmp_path / "deep")
    assert (below.id, below.members, below.top) == (*expected, str(tmp_path))


def test_members_and_warnings_are_bounded(read):
    (_, members), (warning,) = read(f"[team]\nmembers = {[f'n{n}' for n in range(201)]}")
    assert (len(members), members[-1]) == (200, "n199")
    assert "first 200" in warning
    assert len(read(f"[team]\nmembers = {list(range(50))}")[1]) == 5
