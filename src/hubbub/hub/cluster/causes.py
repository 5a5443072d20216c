"""What the NATS client raises, in an operator's words."""

from nats.errors import NoRespondersError
from nats.js.errors import APIError, ServiceUnavailableError

_TOO_FEW = "there are fewer JetStream servers than `cluster.replicas`; add servers or lower it"
_NO_LEADER = "JetStream has no leader"
_BY_CODE = {
    10005: _TOO_FEW,
    10008: _NO_LEADER,
    10039: "JetStream is off for this NATS account",
    10074: _TOO_FEW,
}


def in_words(error: Exception) -> str:
    if isinstance(error, APIError):
        if words := _BY_CODE.get(error.err_code or 0) or error.description:
            return words
        if isinstance(error, ServiceUnavailableError):
            return "JetStream is off or not ready; each server needs a `jetstream` block"
    if isinstance(error, NoRespondersError):
        return _NO_LEADER
    if isinstance(error, ConnectionRefusedError):
        return f"no NATS server listens there ({error.strerror})"
    words = str(error).removeprefix("nats: ")
    return "NATS does not answer" if words in ("", "timeout") else words
