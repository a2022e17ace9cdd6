"""What the checks share. A check is a file of functions named check_*, which ends with `main`."""
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import traceback
import zipfile

LANEWISE = os.environ["LANEWISE"]
PROGRAMS = pathlib.Path(os.environ["LANEWISE_GPU_PROGRAMS"])
PYTHON = os.environ.get("LANEWISE_GPU_PYTHON", sys.executable)
IS_BRIEF = bool(os.environ.get("LANEWISE_GPU_BRIEF"))  # Shorter runs, with the same bounds.
KEPT_BYTES = 2 << 20
SKIPPED = 77

_scratch = tempfile.TemporaryDirectory(prefix="lanewise-gpu-")
SCRATCH = pathlib.Path(_scratch.name)


class Skip(Exception):
    pass


def run(command, status=0, **variables):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            errors="replace", timeout=600, env={**os.environ, **variables})
    assert status in (None, result.returncode), \
        f"{command}: exit {result.returncode}\n{result.stderr[-3000:]}"
    return result


def last_line(result):
    return json.loads(result.stdout.splitlines()[-1])


def scene(name, *numbers):
    return [PROGRAMS / "known_answers", name, *numbers]


def find_cupti():
    report = run([LANEWISE, "doctor"], status=None).stdout
    found = re.search(r"gets (/.*libcupti.*)", report)
    if not found:
        raise Skip("lanewise doctor finds no libcupti; name one in LANEWISE_CUPTI")
    return found[1]


class Recording:
    """A run under `lanewise record`. `truth` is the last line that the program printed."""

    def __init__(self, name, command, *options, status=0, **variables):
        self.path = SCRATCH / f"{name}.lw"
        result = run([LANEWISE, "record", "-o", self.path, *options, "--", *command], status,
                     **variables)
        self.path.with_suffix(".txt").write_text(result.stderr)
        self.truth = last_line(result)

    def table(self, view):
        return json.loads(run([LANEWISE, "report", self.path, "--view", view, "-f", "json"]).stdout)

    def rows(self, view):
        return self.table(view)["rows"]

    def quality(self):
        return {row["name"]: row["value"] for row in self.rows("quality")}

    def warnings(self):
        return "\n".join(map(str, self.table("quality")["warnings"]))

    def events(self):
        """Its intervals as Chrome's format has them, in order of their starts."""
        path = self.path.with_suffix(".chrome")
        run([LANEWISE, "export", self.path, "-f", "chrome", "-o", path])
        return read_events(path)

    def require_whole(self):
        facts = self.quality()
        faults = {name: facts[name] for name in
                  ("lost_events", "skipped_events", "unlinked_ops", "unfinished_ops")
                  if facts.get(name)}
        assert not faults, f"{faults}\n{self.warnings()}"
        assert not re.search("CUDA|CUPTI", self.warnings()), self.warnings()
        return self


def read_events(path):
    events = json.loads(path.read_text(errors="replace"))["traceEvents"]
    path.unlink()
    return sorted((event for event in events if event["ph"] == "X"), key=lambda event: event["ts"])


def of_category(events, *categories):
    return [event for event in events if event.get("cat") in categories]


def calls_named(events, name):
    return [event for event in of_category(events, "cuda_runtime") if event["name"] == name]


def functions(row):
    return [frame["function"] for frame in row["stack"] or []]


def under(rows, function):
    return [row for row in rows if function in functions(row)]


def total(rows, column):
    return sum(row[column] or 0 for row in rows)


def require_equal(found, wanted):
    assert found == wanted, f"found {found}, not {wanted}"


def require_near(found, wanted, share, margin=0):
    assert abs(found - wanted) <= share * wanted + margin, f"found {found}, not about {wanted}"


def keep_captures():
    """Adds the small files to one archive in the folder OUT, if that is set."""
    if not os.environ.get("OUT"):
        return
    os.makedirs(os.environ["OUT"], exist_ok=True)
    with zipfile.ZipFile(pathlib.Path(os.environ["OUT"], "captures.zip"), "a",
                         zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(SCRATCH.iterdir()):
            if path.is_file() and path.stat().st_size <= KEPT_BYTES:
                archive.write(path, f"{pathlib.Path(sys.argv[0]).stem}/{path.name}")


def run_one(name, check):
    try:
        note = check()
        print(f"ok       {name}" + (f": {note}" if note else ""))
        return 0
    except Skip as reason:
        print(f"skipped  {name}: {reason}")
        return SKIPPED
    except Exception:
        print(f"FAILED   {name}\n{traceback.format_exc()}")
        return 1


def main(names):
    """Runs a file's checks, or those named as arguments. A check may return a line of figures."""
    unknown = [name for name in sys.argv[1:] if name not in names]
    if unknown:
        sys.exit(f"there is no check named {unknown[0]}")
    statuses = [run_one(name, check) for name, check in list(names.items())
                if name.startswith("check_") and name in (sys.argv[1:] or names)]
    keep_captures()
    sys.exit(1 if 1 in statuses else 0 if 0 in statuses else SKIPPED)
