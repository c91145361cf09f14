"""The log as a terminal shows it."""

import subprocess
import sys

PROGRAM = r"""
import logging
from maxmargin_service import logs, settings
logs.configure(settings.Settings(log_format="text"))
logging.error("GET %s", "/\x1b[2J", exc_info=ValueError("\x9b2J"))
"""


def test_a_users_text_is_no_terminal_code():
    log = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True).stderr
    assert log.endswith("GET /\\x1b[2J\nValueError: \\x9b2J\n")
