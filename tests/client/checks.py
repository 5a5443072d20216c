import contextlib

import pytest

from hubbub import HubbubError


@contextlib.contextmanager
def fails(code, match=None):
    with pytest.raises(HubbubError, match=match) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message


def bodies(messages):
    return [message.body for message in messages]


def names(things):
    return {thing.name for thing in things}
