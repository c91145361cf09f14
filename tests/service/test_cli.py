from typer.testing import CliRunner

from maxmargin import __version__
from maxmargin_service.cli import app, display


def test_the_command_tells_its_version():
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"{__version__}\n")


def test_a_table_lines_up_wide_letters_and_accents(capsys):
    display.show_table(["name", "n"], [["日本", 1], ["e\u0301", 2], ["abc", 3]])
    assert capsys.readouterr().out.splitlines() == [
        "name  n",
        "日本  1",
        "e\u0301     2",
        "abc   3",
    ]
