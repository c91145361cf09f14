from typer.testing import CliRunner

from maxmargin import __version__
from maxmargin_service.cli import app


def test_the_command_tells_its_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"{__version__}\n")
