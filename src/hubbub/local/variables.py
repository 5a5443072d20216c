"""The environment variables of a hub, which the hub and `hub start` both read."""

import os

# The original agentchat server's. Any setting of ours outranks them.
AGENTCHAT = (
    *("ALLOWLIST_ENABLED", "ALLOWLIST_STRICT", "ALLOWLIST_ADMIN_KEY", "RATE_LIMIT_MS"),
    *("MAX_CONNECTIONS_PER_IP", "MOTD", "MOTD_FILE", "TLS_CERT", "TLS_KEY"),
)
PATH_SETTINGS = (
    *("tls.cert", "tls.key", "motd.file"),
    *("cluster.credentials", "cluster.tls_ca", "cluster.tls_cert", "cluster.tls_key"),
)
# What a hub's status shows in the place of a secret that is too weak.
GUESSABLE = "(guessable)"


def spelt(setting: str) -> str:
    """Return the one spelling of a key such as `Limits.Message-Bytes`."""
    return setting.strip().lower().replace("-", "_")


def guessable(setting: str) -> str:
    return (
        f"{setting} is too easy to guess. Set it to 8 or more random characters, such as "
        "`openssl rand -hex 16` prints, and run `hubbub hub start`."
    )


def variable_of(setting: str) -> str:
    return "HUBBUB_" + setting.upper().replace(".", "_")


_PATHS = {*PATH_SETTINGS, *map(variable_of, PATH_SETTINGS), "MOTD_FILE", "TLS_CERT", "TLS_KEY"}


def anchored(given: dict[str, str]) -> dict[str, str]:
    """Make the paths among settings or variables absolute: the hub runs in another folder."""
    return {
        name: os.path.abspath(os.path.expanduser(text)) if text and name in _PATHS else text
        for name, text in given.items()
    }


def present(*names: str) -> dict[str, str]:
    return anchored({name: text for name in names if (text := os.environ.get(name))})
