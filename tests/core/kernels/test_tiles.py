import os
import subprocess
import sys

import pytest

from maxmargin.kernels import tiles


def test_the_portable_path_is_the_last_resort():
    assert tiles.usable_paths()[-1] == "portable"


def test_an_unknown_path_is_refused_with_the_usable_ones():
    with pytest.raises(ValueError, match=r"no vector path 'mmx'.*portable"):
        tiles.use_path("mmx")


def test_the_environment_chooses_the_path():
    program = "from maxmargin.kernels import tiles; print(tiles.current_path())"
    environment = {**os.environ, "MAXMARGIN_VECTOR_PATH": "portable"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed == "portable\n"
