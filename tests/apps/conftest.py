import pytest


@pytest.fixture
def bob(hub):
    """A registered script with a raw connection, to see what the command line really did."""
    return hub.script("bob")


@pytest.fixture
def ok(cli):
    """Run a command that must succeed without a word on standard error."""

    def run(*arguments, **options):
        result = cli(*arguments, **options)
        assert (result.code, result.stderr) == (0, ""), result
        return result

    return run


@pytest.fixture
def fails(cli):
    """Run a command with --json that must fail with this code, and return its message."""

    def run(code, *arguments, **options):
        result = cli("--json", *arguments, **options)
        assert result.code == (2 if code == "INVALID_USAGE" else 1), result
        assert result.stderr == ""
        assert set(result.json) == {"status", "error_code", "error_message", "details"}
        assert (result.json["status"], result.json["error_code"]) == ("error", code), result
        return result.json["error_message"]

    return run
