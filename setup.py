"""The compiled modules and the package list; all else is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

SIMD = Path("core/maxmargin/kernels/simd")
# Each instruction set's file picks its own target, so one binary runs on every CPU.
FLAGS = ["-g0", "-fno-wrapv", "-ffp-contract=fast", "-fno-math-errno", "-pthread"]
RUNTIME = "maxmargin._cython_runtime"  # Cython's support code, compiled once for all modules
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}


def extension(source: Path) -> Extension:
    vector_code = sorted(SIMD.glob("*.c")) if source.name == "tiles.pyx" else []
    return Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [str(path) for path in (source, *vector_code)],
        include_dirs=[str(SIMD)],
        depends=[str(path) for path in (*sorted(SIMD.glob("*.h")), *source.parent.glob("*.h"))],
        extra_compile_args=[*FLAGS, "-O3" if vector_code else "-O2"],
        extra_link_args=["-pthread"],
    )


sources = sorted(path for root in ("core", "service") for path in Path(root).rglob("*.pyx"))
setup(
    packages=find_packages("core") + find_packages("service"),
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [Extension(RUNTIME, [], extra_compile_args=["-g0", "-O1"]), *map(extension, sources)],
        shared_utility_qualified_name=RUNTIME,
        include_path=["core"],
        build_dir="build/cython",
        compiler_directives=DIRECTIVES,
    ),
)
