from contextlib import ExitStack, closing

import pytest
from served import Served


@pytest.fixture
def serve():
    """Starts a service, with whatever is given, and kills it after the test."""
    with ExitStack() as stack:
        yield lambda *given, **named: stack.enter_context(closing(Served(*given, **named)))
