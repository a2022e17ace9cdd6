"""The table of results, and its place in a document."""
import dataclasses
import os
import pathlib
import platform
import re
from typing import Iterable, Sequence

TABLE_START = "<!-- bench/run --update rewrites from here -->"
TABLE_END = "<!-- to here -->"


@dataclasses.dataclass
class Result:
    figure: str
    beside: str = ""


def bytes_text(count: float) -> str:
    for unit, scale in ("GB", 1e9), ("MB", 1e6), ("kB", 1e3):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} bytes"


def seconds_text(seconds: float) -> str:
    for unit, scale in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= scale:
            return f"{seconds / scale:.{1 if seconds >= 10 * scale else 2}f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def markdown_head(titles: Sequence[str]) -> str:
    return markdown_row(titles) + "\n" + "|---" * len(titles) + "|"


def describe_machine() -> str:
    processors = pathlib.Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", processors)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    kernel = re.split(r"[^\d.]", platform.release())[0]
    return (f"{model[1] if model else platform.machine()}"
            f"{' (a virtual machine)' if ' hypervisor' in processors else ''}, "
            f"{len(os.sched_getaffinity(0))} cores, {memory / 2**30:.0f} GiB, Linux {kernel}, "
            f"Python {platform.python_version()}, "
            f"as {'an ordinary user' if os.geteuid() else 'root'}. "
            f"Load average at the start: {os.getloadavg()[0]:.1f}.")


def has_place(document: pathlib.Path) -> bool:
    return document.is_file() and TABLE_END in document.read_text().partition(TABLE_START)[2]


def rewrite(document: pathlib.Path, table: str) -> None:
    before, _, rest = document.read_text().partition(TABLE_START)
    after = rest.partition(TABLE_END)[2]
    document.write_text(f"{before}{TABLE_START}\n\n{table}\n\n{TABLE_END}{after}")
