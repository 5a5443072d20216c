"""Calls that must be refused."""

import pytest

from hubbub.protocol.errors import HubbubError


def refusal(call, *arguments, **options):
    with pytest.raises(HubbubError) as raised:
        call(*arguments, **options)
    return raised.value


def code_of(call, *arguments, **options):
    return refusal(call, *arguments, **options).code
