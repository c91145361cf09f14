"""The compiled modules and the package list; all else is in pyproject.toml.

MAXMARGIN_SANITIZE names sanitizers for a checked build, as in `make test-sanitized`.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

SIMD = Path("core/maxmargin/kernels/simd")
# Each instruction set's file picks its own target, so one binary runs on every CPU.
FLAGS = ["-g0", "-Wall", "-fno-wrapv", "-ffp-contract=fast", "-fno-math-errno", "-pthread"]
SANITIZE = os.environ.get("MAXMARGIN_SANITIZE")
CHECKS = [f"-fsanitize={SANITIZE}", "-Werror", "-O1", "-g1"] if SANITIZE else []
RUNTIME = "maxmargin._cython_runtime"  # Cython's support code, compiled once for all modules
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": bool(SANITIZE),
    "wraparound": False,
    "initializedcheck": bool(SANITIZE),
    "cdivision": True,
    "show_performance_hints": not SANITIZE,
}


def extension(source: Path) -> Extension:
    vector_code = sorted(SIMD.glob("*.c")) if source.name == "tiles.pyx" else []
    return Extension(
        ".".join(source.with_suffix("").parts[1:]),
        [str(path) for path in (source, *vector_code)],
        include_dirs=[str(SIMD)],
        depends=[str(path) for path in sorted(SIMD.glob("*.h"))],
        extra_compile_args=[*FLAGS, "-O3" if vector_code else "-O2", *CHECKS],
        extra_link_args=["-pthread", *CHECKS],
    )


sources = sorted(path for root in ("core", "service") for path in Path(root).rglob("*.pyx"))
setup(
    packages=find_packages("core") + find_packages("service"),
    options={"build_ext": {"parallel": os.cpu_count()}},
    ext_modules=cythonize(
        [Extension(RUNTIME, [], extra_compile_args=["-g0", "-O1"]), *map(extension, sources)],
        shared_utility_qualified_name=RUNTIME,
        include_path=["core"],
        build_dir="build/cython-checked" if SANITIZE else "build/cython",
        compiler_directives=DIRECTIVES,
    ),
)
