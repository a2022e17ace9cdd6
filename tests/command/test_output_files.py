"""Who may read the files that commands write, and what those may replace."""
import os
import shutil
import subprocess

import pytest

from harness import LANEWISE, lanewise, needs_root, rows, run, scratch
from training import save, save_job, training_trace

FORMATS = ["chrome", "perfetto", "pprof", "folded", "speedscope", "sqlite", "html"]
TRAINING = save(training_trace(steps=2))
WRITERS = {
    "export": lambda source, out: ["export", source, "-f", "html", "-o", out],
    "open": lambda source, out: ["open", "--no-browser", source, "-o", out],
    "diff-before": lambda source, out: ["diff", source, trace(0o644), "-o", out],
    "diff-after": lambda source, out: ["diff", trace(0o644), source, "-o", out]}
each_writer = pytest.mark.parametrize("words", WRITERS.values(), ids=WRITERS)


def trace(mode):
    shutil.copy(TRAINING, path := scratch(".json"))
    path.chmod(mode)
    return path


def mode_of(path):
    return path.lstat().st_mode & 0o777


def exported_mode(*words, out=None, umask=0o022, **more):
    out = out or scratch(".json")
    lanewise("export", *words, "-o", out, umask=umask, **more)
    return mode_of(out)


@each_writer
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_an_output_is_as_private_as_its_input(words, mode):
    lanewise(*words(trace(mode), out := scratch(".html")), umask=0o022)
    assert mode_of(out) == mode


@pytest.mark.parametrize("format", FORMATS)
def test_every_export_of_a_recording_is_private(format):
    lanewise("record", "-o", path := scratch(".lw"), "--", "sleep", 0.1)
    assert exported_mode(path, "-f", format, umask=0) == 0o600


def test_the_most_private_of_several_files_and_their_folder_decides():
    (job := save_job([100, 200])).chmod(0o755)
    first, second = sorted(job.iterdir())
    first.chmod(0o644)
    second.chmod(0o644)
    assert exported_mode(job) == 0o644 and exported_mode(job, umask=0o077) == 0o600
    job.chmod(0o700)
    assert exported_mode(job) == 0o600
    job.chmod(0o755)
    second.chmod(0o600)
    assert exported_mode(job) == exported_mode(first, second) == 0o600


def test_standard_input_is_as_private_as_its_file_and_a_pipe_is_private():
    for mode in (0o600, 0o644):
        with trace(mode).open() as stdin:
            assert exported_mode("-", stdin=stdin) == mode
    with subprocess.Popen(["cat", trace(0o644)], stdout=subprocess.PIPE) as cat:
        assert exported_mode("-", stdin=cat.stdout) == 0o600


@needs_root
def test_what_one_group_may_read_is_not_given_to_another():
    os.chown(source := trace(0o640), -1, 12345)
    assert exported_mode(source) == 0o600


def test_replacing_an_export_never_widens_who_may_read():
    assert exported_mode(trace(0o644), out=(out := scratch(".json"))) == 0o644
    with out.open("rb") as reader:
        earlier = out.read_bytes()
        assert exported_mode(trace(0o600), "--to", 0.001, out=out) == 0o600
        assert reader.read() == earlier != out.read_bytes()
    assert exported_mode(trace(0o644), out=out) == 0o600


@each_writer
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_replaced_and_not_written_through(words, link):
    lanewise("export", TRAINING, "--to", 0.001, "-o", target := scratch(".html"))
    before = target.read_bytes()
    link(target, out := scratch(".html"))
    lanewise(*words(TRAINING, out))
    assert target.read_bytes() == before != out.read_bytes() and not out.is_symlink()


@each_writer
@pytest.mark.parametrize("suffix", ["", ".lw", ".json"])
def test_a_file_of_another_kind_is_refused(words, suffix):
    (out := scratch(suffix)).write_text("chapter 1\nIt was night.\n")
    result = lanewise(*words(TRAINING, out), status=None)
    assert result.returncode and "choose another" in result.stderr
    assert out.read_text() == "chapter 1\nIt was night.\n"


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_an_earlier_export_is_replaced_whatever_its_name(format, suffix):
    (out := scratch(suffix)).touch()
    for chosen in (format, format, "chrome"):
        lanewise("export", TRAINING, "-f", chosen, "-o", out)
    assert rows(out, "kernels")


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"])
def test_a_descriptor_is_written_in_place_whether_a_pipe_or_a_file(name):
    words = ["export", TRAINING, "-f", "folded", "-o"]
    expected = lanewise(*words, "-").stdout
    assert lanewise(*words, name).stdout == expected
    with (out := scratch()).open("w+") as stdout:
        run([LANEWISE, *words, name], stdout=stdout)
        assert os.path.samestat(out.stat(), os.fstat(stdout.fileno()))
    assert out.read_text() == expected
