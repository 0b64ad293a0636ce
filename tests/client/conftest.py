from contextlib import ExitStack

import pytest

from support.guarded_account import Account


@pytest.fixture
def account(server, tmp_path):
    with ExitStack() as stack:
        yield lambda **exchange: stack.enter_context(Account(server, tmp_path, **exchange))
