"""Fixtures for the tests of `gdviz.state`."""

import pytest

from gdviz.state.workspace import Workspace
from tests.support import TIMEOUT_SECONDS


@pytest.fixture
def workspace(qtbot):
    workspace = Workspace()
    yield workspace
    workspace.close()


@pytest.fixture
def wait_until_idle(qtbot, workspace):
    return lambda: qtbot.waitUntil(
        lambda: workspace.playback.is_idle, timeout=1000 * TIMEOUT_SECONDS
    )
