"""SillyTavern in a browser, and Open WebUI, through the proxy. Run by `make test-assistants`."""

import os
import sys
from pathlib import Path

import pytest
from conftest import CHROMIUM
from sandbox import Sandbox

DRIVER = Path(__file__).with_name("chat_apps.py")


@pytest.mark.parametrize("app", ["sillytavern", "open_webui"])
def test_a_chat_app(tmp_path, app):
    """All of it runs in the sandbox, where the app, the proxy and the browser share loopback."""
    Sandbox(tmp_path).run(
        sys.executable, DRIVER, app, os.environ["LOSSLESS_ASSISTANTS"], CHROMIUM, timeout=600
    )
