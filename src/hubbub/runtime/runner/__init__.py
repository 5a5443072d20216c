"""One run of an agent, set up by the environment alone: `python -m hubbub.runtime.runner`."""

from collections.abc import Mapping

# EX_CONFIG of sysexits.h: another try would fail in the same way.
FATAL = 78
# A run leaves this file in the state folder if more mail waited than its prompt could hold.
MORE_MAIL = ".more-mail"


def check(environ: Mapping[str, str]) -> None:
    """Raise HubbubError if no run could start with these variables. Nothing is written."""
    from hubbub.runtime.runner.prompt import load_personality
    from hubbub.runtime.runner.runtimes import choose_runtime
    from hubbub.runtime.runner.settings import Settings

    settings = Settings(environ)
    choose_runtime(settings)
    load_personality(settings)


def register(environ: Mapping[str, str]) -> None:
    """Write the agent's own MCP configuration into its state folder. Each run renews it."""
    from hubbub.runtime.runner.runtimes import choose_runtime, server_entry
    from hubbub.runtime.runner.settings import Settings, state_folder

    settings = Settings(environ)
    with state_folder(settings):
        choose_runtime(settings).register(server_entry(settings))
