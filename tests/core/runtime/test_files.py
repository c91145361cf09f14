"""Writing a user's file."""

import io
import os
import pty
import stat
import subprocess
import sys

import pytest

from maxmargin.errors import InvalidInputError
from maxmargin.runtime.files import refuse_to_overwrite, replacing

HOSTILE = "a\x1b[2J\x9b\rb,é\n".encode()


def write(target, content=b"new"):
    with replacing(target) as draft:
        draft.write_bytes(content)


def test_a_file_keeps_its_mode_its_links_and_its_neighbours(tmp_path):
    file, link, neighbour = tmp_path / "out", tmp_path / "link", tmp_path / "out.part"
    neighbour.write_text("mine")
    link.symlink_to("out")
    write(link, b"old")
    assert file.stat().st_mode == neighbour.stat().st_mode
    file.chmod(0o640)
    with replacing(link) as draft:
        draft.write_text("new")
        assert (file.read_text(), stat.S_IMODE(draft.stat().st_mode)) == ("old", 0o600)
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", 0o640)
    assert (link.is_symlink(), neighbour.read_text()) == (True, "mine")
    assert len(list(tmp_path.iterdir())) == 3


def test_an_interrupted_write_changes_nothing(tmp_path):
    def interrupted(target):
        with replacing(target) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (file := tmp_path / ("long" * 63)).write_text("old")
    for target in (file, tmp_path / "absent", stream := io.BytesIO()):
        with pytest.raises(KeyboardInterrupt):
            interrupted(target)
    assert (list(tmp_path.iterdir()), file.read_text(), stream.getvalue()) == ([file], "old", b"")


def test_an_error_names_the_target(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for target in (tmp_path / "absent" / "out", tmp_path, tmp_path / "loop"):
        with pytest.raises(OSError, match="Errno") as caught:
            write(target)
        assert caught.value.filename == str(target)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_refused(tmp_path):
    (file := tmp_path / "out").touch(0o444)
    with pytest.raises(PermissionError):
        write(file)
    assert file.read_bytes() == b""


def test_a_pipe_gets_the_bytes_and_a_terminal_gets_escapes(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    screen, terminal = pty.openpty()
    write(pipe, HOSTILE)
    write(os.ttyname(terminal), HOSTILE)
    assert os.read(reader, 100) == HOSTILE
    assert os.read(screen, 100).decode().rstrip() == r"a\x1b[2J\x9b\rb,é"
    for descriptor in (reader, screen, terminal):
        os.close(descriptor)


def test_a_log_behind_standard_output_is_continued(tmp_path):
    (log := tmp_path / "log").write_text("old ")
    code = "from maxmargin.runtime.files import replacing\n"
    code += "with replacing('/dev/stdout') as draft: draft.write_text('new')"
    with log.open("ab") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
    assert log.read_text() == "old new"


def test_an_input_is_known_under_any_name(tmp_path):
    (source := tmp_path / "in").touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    for name in ("in", "soft", "hard", f"../{tmp_path.name}/in"):
        with pytest.raises(InvalidInputError, match="destroy the input"):
            refuse_to_overwrite(tmp_path / name, tmp_path / "absent", source)
    refuse_to_overwrite(tmp_path / "other", source)
    refuse_to_overwrite(os.devnull, os.devnull)
