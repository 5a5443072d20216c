import pytest

from hubbub.core.commands import IndexMail
from hubbub.protocol.oversight_frames import Conversations, Oversee


@pytest.fixture
def ann(alice, party):
    return party("ann")


@pytest.fixture
def ben(alice, party):
    return party("ben")


@pytest.fixture
def carol(party):
    """Another person on the same hub."""
    return party("carol", "person")


@pytest.fixture
def cat(carol, party):
    return party("cat", login="carol")


@pytest.fixture(params=["indexed", "not yet indexed"])
def settle(request, core):
    """The search index trails the mail, and must make no difference."""
    return lambda: request.param == "indexed" and core.call(0, IndexMail())


def key(one, other):
    return ":".join(sorted([one.id, other.id]))


def seen(person, *conversation, **fields):
    return [each["content"] for each in person.call(Oversee(*conversation, **fields))["messages"]]


def listed(person, *party):
    return {each["key"]: each for each in person.call(Conversations(*party))["list"]}
