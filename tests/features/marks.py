import pytest

from tests.fakes.slack import FakeSlack

on_slack = pytest.mark.parametrize("chat", [FakeSlack], indirect=True, ids=["slack"])
"""For what does not depend on the platform."""
