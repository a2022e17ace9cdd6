"""Builds the simulated driver and CUPTI of tests/fixtures/cuda, and the GPU programs on them.

LANEWISE_CUPTI_HOME names another version's headers and library (in include/ and lib/) to build the
simulation against.
"""
import concurrent.futures
import functools
import os
import pathlib
import re
import shutil

import pytest

from harness import FIXTURES, ROOT, SCRATCH, run

SOURCES = FIXTURES / "cuda"
GPU_TESTS = ROOT / "tests/gpu"
FOLDER = SCRATCH / "simulated-cuda"
NVCC = shutil.which("nvcc") or shutil.which(
    "nvcc", path=os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin")


def _find(*patterns):
    if not NVCC:
        return None
    home = pathlib.Path(os.environ.get("LANEWISE_CUPTI_HOME") or pathlib.Path(NVCC).parents[1])
    found = [path for root in (home, home / "extras/CUPTI") for pattern in patterns
             for path in root.glob(pattern)]
    return found[0] if found else None


_CUPTI_HEADER, _CUDA_HEADER = _find("include/cupti.h"), _find("include/cuda.h")
REAL_CUPTI = _find("lib*/libcupti.so.1[23]", "lib/*/libcupti.so.1[23]")


def _cupti_version():
    header = _CUPTI_HEADER.with_name("cupti_version.h").read_text()
    return int(re.search(r"define CUPTI_API_VERSION (\d+)", header)[1])


needs_toolkit = pytest.mark.skipif(
    not (_CUPTI_HEADER and _CUDA_HEADER and REAL_CUPTI and 22 <= _cupti_version() < 130200),
    reason="needs nvcc and CUPTI from a CUDA toolkit, 12.4 to 13.1; no GPU is needed")


def compile_against_headers(*words):
    run(["gcc", "-O1", "-g", "-Wall", "-Werror", "-D_GNU_SOURCE", "-pthread",
         f"-isystem{_CUDA_HEADER.parent}", f"-isystem{_CUPTI_HEADER.parent}", *words])


def _build_library(name, pattern, *more):
    compile_against_headers("-shared", "-fPIC", *SOURCES.glob(pattern), *more, "-o", FOLDER / name,
                            f"-Wl,-soname,{name}")


def _build_libraries():
    _build_library("libcuda.so.1", "driver*.c")
    release = "580.1" if REAL_CUPTI.suffix == ".13" else "570.1"
    driver = FOLDER / "libcuda.so.1"
    driver.symlink_to(driver.rename(FOLDER / f"libcuda.so.{release}").name)
    _build_library(REAL_CUPTI.name, "cupti*.c", driver, "-Wl,-Bsymbolic")
    cupti = FOLDER / REAL_CUPTI.name
    _build_library("libprofiler-linked.so", "profiler.c", cupti, "-Wl,-z,relro,-z,now")
    _build_library("libprofiler-looks_up.so", "profiler.c", "-DLOOKS_UP")


def _compile_program(name):
    run([NVCC, "-O1", "-g", "-arch=compute_75", "-c", GPU_TESTS / f"{name}.cu", "-o",
         FOLDER / f"{name}.o", "-I", pathlib.Path(NVCC).parents[1] / "extras/CUPTI/include"])


@functools.cache
def _build():
    names = ["known_answers", "cupti_probe"]
    FOLDER.mkdir()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        jobs = [pool.submit(_build_libraries), *(pool.submit(_compile_program, n) for n in names)]
    for job in jobs:
        job.result()
    for name in names:
        run(["g++", FOLDER / f"{name}.o", FOLDER / "libcuda.so.1", "-o", FOLDER / name])


def simulated_cupti():
    _build()
    return FOLDER / REAL_CUPTI.name


def environment(variables=None, **faults):
    """For a program on the simulation. `dropped=7` sets SIMULATE_DROPPED; None unsets."""
    chosen = {**os.environ, "LD_LIBRARY_PATH": FOLDER, "LANEWISE_CUPTI": simulated_cupti(),
              "REAL_CUPTI": REAL_CUPTI,
              **{f"SIMULATE_{name.upper()}": value for name, value in faults.items()},
              **(variables or {})}
    return {name: str(value) for name, value in chosen.items() if value is not None}


def scene(name, *numbers):
    return [FOLDER / "known_answers", name, *numbers]
