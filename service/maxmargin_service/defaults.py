"""The defaults that the commands' help shows. It must not wait for the settings' own imports."""

from pathlib import Path

HOST, PORT = "127.0.0.1", 8000
HOME = Path("maxmargin-data")
WORKERS = API_PROCESSES = 1
