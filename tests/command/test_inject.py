"""`lanewise inject` on host functions whose faults have known outcomes."""
import ctypes
import math
import os
import pathlib
import signal
import tempfile
import time

import pytest

from harness import (AS_SELF, BUILD, IS_ROOT, LANEWISE, build, each_user, lanewise, needs_program,
                     rows, run, scratch, started, table, total, where)


def victim():
    return build("stepping/victim.c", "-static")  # It starts, and is named, several times faster.


def inject(function, *options, words=(), path=None, trials=6, **more):
    """The recording, and the run."""
    path = path or scratch(".lw")
    more.setdefault("cwd", folder())
    return path, lanewise("inject", "-o", path, "--function", function, "--trials", trials,
                          *options, "--", victim(), *words, **more)


def outcomes(path):
    return {row["outcome"]: row["count"] for row in rows(path, "faults") if row["count"]}


def folder():
    (path := scratch()).mkdir()
    return path


def landlock_version():
    create_ruleset, tell_version = 444, 1
    return ctypes.CDLL(None).syscall(create_ruleset, None, 0, tell_version)


def is_running(mark):
    def has_mark(path):
        try:
            return mark.encode() in path.read_bytes()
        except OSError:
            return False

    return any(map(has_mark, pathlib.Path("/proc").glob("[0-9]*/cmdline")))


@pytest.mark.parametrize("function, outcome, cause", [
    ("printed", "sdc", "standard output differs"), ("floated", "sdc", "standard output differs"),
    ("wasted", "masked", None), ("checked", "detected", "exit status 3"),
    ("asserted", "detected", "SIGABRT"), ("pointed", "crash", "SIGSEGV")])
def test_each_outcome_is_told_apart(function, outcome, cause):
    trials = rows(inject(function)[0], "trials")
    assert [(row["outcome"], row["cause"]) for row in trials] == [(outcome, cause)] * 6
    assert {row["fate"] for row in trials} == {"overwritten" if outcome == "masked" else "read"}


@needs_program("gdb")
@pytest.mark.parametrize("function", ["floated", "pointed"])
def test_gdb_gives_the_same_trials(function):
    assert (rows(inject(function, "--engine", "gdb", trials=1)[0], "trials")
            == rows(inject(function, trials=1)[0], "trials"))


@each_user
def test_a_hung_trial_is_ended_with_its_children_and_leaves_no_folder(user):
    (temporary := folder()).chmod(0o777)
    mark = f"600.{os.getpid()}"
    path, _ = inject("awaited", "--timeout", 0.2, "--jobs", 3, trials=3, user=user,
                     env={**os.environ, "MARK": mark, "TMPDIR": str(temporary)})
    assert {row["cause"] for row in where(rows(path, "trials"), outcome="hang")} == {
        "slept for too long"}
    assert not is_running(mark) and not list(temporary.iterdir())


@pytest.mark.parametrize("name", ["large", "crowded/7", "crowded/new", ".hidden/new", "../up/new"])
def test_no_run_writes_to_the_users_files(name):
    top = folder()
    for inner in ("work/crowded", "work/.hidden", "up"):
        (top / inner).mkdir(parents=True)
    (top / "work/large").write_bytes(bytes(3 << 20))
    for number in range(200):
        (top / f"work/crowded/{number}").touch()
    before = {path: path.stat().st_size for path in top.rglob("*")}
    inject("printed", "--ignore-stdout", words=[name], trials=1, cwd=top / "work")
    assert {path: path.stat().st_size for path in top.rglob("*")} == before


@pytest.fixture
def home():
    """A folder that is not among the temporary ones."""
    with tempfile.TemporaryDirectory(dir=BUILD) as path:
        if path.startswith(("/tmp/", "/var/tmp/")) or landlock_version() < 2:
            pytest.skip("needs Landlock, and a build outside /tmp")
        yield pathlib.Path(path)


@pytest.mark.parametrize("engine", ["ptrace", pytest.param("gdb", marks=needs_program("gdb"))])
def test_a_program_that_writes_a_real_file_is_refused_unless_that_is_allowed(home, engine):
    (real := home / "real").write_text("the user's")
    (home / "link").symlink_to(real)
    options = ["--engine", engine, "--ignore-stdout"]
    for name in (real, "link", home / "new"):
        _, result = inject("printed", *options, words=[name], cwd=home, status=1)
        assert f"writes {(home / name).resolve()}," in result.stderr
        assert result.stderr.endswith(f"--writable {home}\n")
    assert real.read_text() == "the user's" and not (home / "new").exists()
    inject("printed", *options, "--writable", home, words=[real], trials=1)
    assert real.read_text() != "the user's"


def test_a_fault_cannot_send_a_write_to_a_real_file(home):
    (real := home / "real").write_text("the user's")
    path, _ = inject("strayed", trials=2, env={**os.environ, "STRAY_FILE": str(real)})
    assert outcomes(path) == {"detected": 2} and real.read_text() == "the user's"


@pytest.mark.skipif(landlock_version() < 6, reason="needs Linux 6.12, with Landlock")
def test_a_fault_cannot_send_a_signal_to_another_program():
    with started(["sleep", 60]) as bystander:
        path, _ = inject("strayed", trials=1, env={**os.environ, "STRAY_PID": str(bystander.pid)})
        assert outcomes(path) == {"detected": 1} and bystander.poll() is None


def can_overlay(user):
    flags = "-m" if IS_ROOT and user is AS_SELF else "-Urm"
    return not run([*user, "unshare", flags, "mount", "-t", "tmpfs", "none", "/tmp"],
                   status=None).returncode


def without_namespaces(user):
    return [*user, build("record/refuse_perf.c", "-DREFUSED_CALL=SYS_unshare")]


@pytest.fixture(params=["/tmp", "/var/tmp", "/dev/shm"])
def temporary(request):
    """A folder in one of the machine's temporary ones, which is open to all."""
    with tempfile.TemporaryDirectory(dir=request.param) as path:
        os.chmod(path, 0o777)
        yield pathlib.Path(path)


def file_of(user, path):
    run([*user, "sh", "-c", 'printf "the user\'s" > "$0"', path])
    return path


@each_user
@pytest.mark.parametrize("has_namespaces", [True, False])
def test_a_fault_cannot_send_a_write_to_a_real_temporary_file(user, temporary, has_namespaces):
    if landlock_version() < 2:
        pytest.skip("needs Landlock")
    real = file_of(user, temporary / "real")
    path, _ = inject("strayed", trials=2, env={**os.environ, "STRAY_FILE": str(real)},
                     user=user if has_namespaces else without_namespaces(user))
    assert total(rows(path, "faults"), "count") == 2 and "not-reached" not in outcomes(path)
    assert real.read_text() == "the user's"


@each_user
@pytest.mark.parametrize("engine", ["ptrace", pytest.param("gdb", marks=needs_program("gdb"))])
def test_each_run_reads_real_temporary_files_and_writes_its_own(user, temporary, engine):
    if not can_overlay(user):
        pytest.skip("needs mount namespaces")
    (temporary / "input").write_text("1000\n")
    real = file_of(user, temporary / "real")
    for output in (real, temporary / "new"):
        more = {"words": [output, temporary / "input"], "user": user, "trials": 1}
        for function, judge, outcome in [
                ("printed", ["--compare", output], "sdc"),
                ("wasted", ["--compare", output], "masked"),
                ("printed", ["--check", f"grep -q '^1045 ' {output}"], "sdc")]:
            assert outcomes(inject(function, "--engine", engine, *judge, **more)[0]) == {outcome: 1}
    assert real.read_text() == "the user's" and not (temporary / "new").exists()


@each_user
@pytest.mark.parametrize("place", [".", "real"])
def test_a_writable_place_in_a_temporary_folder_is_the_real_one(user, temporary, place):
    real = file_of(user, temporary / "real")
    path, _ = inject("wasted", "--compare", real, "--writable", temporary / place, words=[real],
                     user=user, trials=2)
    assert outcomes(path) == {"masked": 2} and real.read_text().startswith("1045 ")


@each_user
def test_without_namespaces_runs_get_a_tmpdir_and_may_not_write_the_real_one(user, temporary):
    if landlock_version() < 2:
        pytest.skip("needs Landlock")
    more = {"user": without_namespaces(user), "env": {**os.environ, "TMPDIR": str(temporary)}}
    _, result = inject("printed", words=[temporary / "new"], status=1, **more)
    assert result.stderr.endswith(f"--writable {temporary}\n")
    lanewise("inject", "-o", path := scratch(".lw"), "--function", "wasted", "--trials", 2,
             "--check", 'grep -q "^1045 " "$TMPDIR/new"', "--", "sh", "-c", '"$0" "$TMPDIR/new"',
             victim(), cwd=folder(), **more)
    assert outcomes(path) == {"masked": 2} and not list(temporary.iterdir())


def test_a_real_file_beside_a_compared_one_is_told(home):
    script = '"$0" "$1/result" && echo > "$1/log"'
    result = lanewise("inject", "-o", scratch(".lw"), "--function", "printed", "--trials", 1,
                      "--compare", home / "result", "--", "sh", "-c", script, victim(), home,
                      cwd=folder())
    assert f"every trial writes the same real file {home}/log" in result.stderr


def test_a_runaway_trial_is_ended_before_it_fills_the_disk():
    path, _ = inject("babbled", "--timeout", 100, trials=1)
    assert where(rows(path, "trials"), outcome="hang", cause="printed too much")


@pytest.mark.parametrize("model", ["bit", "two-bits", "random", "zero"])
def test_models_change_the_value_as_they_say(model):
    path, _ = inject("printed", "--model", model)
    for row in rows(path, "trials"):
        before, after = int(row["before"], 16), int(row["after"], 16)
        assert before == 1000 + 5 * row["sequence"] and row["register"] == "rax"
        if model in ("bit", "two-bits"):
            assert before ^ after == (1 if model == "bit" else 3) << row["bit"]
        else:
            assert row["bit"] is None and (after == 0 if model == "zero" else after >> 32)


@pytest.mark.parametrize("feature", ["avx2", "avx512f"])
def test_every_part_of_a_wide_register_can_be_corrupted(feature):
    if feature not in pathlib.Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"needs {feature}")
    trials = rows(inject(f"with_{feature}", trials=16)[0], "trials")
    assert where(trials, outcome="sdc") == trials
    assert len({row["bit"] // 128 for row in trials}) == (2 if feature == "avx2" else 4)


def test_a_site_far_into_the_call_gets_the_very_value():
    path, _ = inject("distant", trials=10)
    far = [row for row in rows(path, "trials") if row["sequence"]]
    assert far and all(int(row["before"], 16) == 1000 + row["sequence"] - 6001 for row in far)
    assert where(far, outcome="sdc") == far


@needs_program("g++")
def test_trials_reach_a_library_that_is_loaded_late():
    library = build("stepping/plugin.cpp", "-shared", "-fPIC", compiler="g++")
    lanewise("inject", "-o", path := scratch(".lw"), "--function", "square", "--call", 2,
             "--trials", 4, "--model", "zero", "--", build("stepping/subject.c"), "plugin", 6,
             cwd=folder(), env={**os.environ, "PLUGIN": str(library)})
    assert outcomes(path) == {"sdc": 4}


def test_shares_have_wilson_intervals_overall_and_by_line_and_kind():
    path, result = inject("printed", "--model", "bit", trials=20)
    (row,) = where(rows(path, "faults"), outcome="sdc")
    assert (row["count"], row["share"], row["high"]) == (20, 1, 1)
    assert math.isclose(row["low"], 20 / (20 + 1.959964**2), rel_tol=1e-5)
    kinds = {row["mnemonic"]: row for row in rows(path, "instructions")}
    assert kinds["add"]["sdc"] + kinds["mov"]["sdc"] == 20 and kinds["ret"]["low"] is None
    assert 0.7 < kinds["add"]["low"] < row["low"] + 1e-9
    assert total(rows(path, "lines"), "sdc") == 20
    assert "20 of 20 trials" in result.stdout and "protect" in result.stdout


def test_the_seed_alone_decides_the_trials():
    whole = rows(inject("printed", "--seed", 7, trials=9)[0], "trials")
    assert rows(inject("printed", "--seed", 7, "--jobs", 4, trials=9)[0], "trials") == whole
    assert rows(inject("printed", "--seed", 8, trials=9)[0], "trials") != whole
    # Published seeds must keep their meaning.
    assert [(row["sequence"], row["bit"]) for row in whole[:3]] == [(6, 33), (2, 32), (3, 6)]


def test_report_joins_shards_into_the_whole_and_refuses_strangers():
    whole = rows(inject("printed", trials=8)[0], "trials")
    shards = [inject("printed", "--shard", f"{index}/3", trials=8,
                     env={**os.environ, "SLURM_PROCID": "0"})[0] for index in range(3)]
    assert not table(shards[0], "faults", *shards[1:])["warnings"]
    assert rows(shards[0], "trials", *shards[1:]) == whole
    assert total(rows(shards[0], "instructions", *shards[1:]), "count") == 11
    assert "3 of the campaign's 8 trials" in rows(shards[0], "summary")[-1]["finding"]
    stranger, _ = inject("printed", "--seed", 2, trials=8)
    assert "differs" in lanewise("report", shards[0], stranger, status=1).stderr


def test_a_replay_repeats_one_trial_shows_its_output_and_keeps_the_campaign():
    path, _ = inject("printed", "--seed", 3)
    trial, contents = rows(path, "trials")[4], path.read_bytes()
    _, result = inject("printed", "--replay", 4, path=path)
    assert f"from {trial['before']} to {trial['after']}" in result.stderr
    assert int(result.stdout.split()[0]) != 1045 and path.read_bytes() == contents
    assert rows(inject("printed", "--seed", 3, "--replay", 4)[0], "trials") == [trial]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_campaign_resumes_without_repeating_a_trial(number):
    log, path = scratch(), scratch(".lw")
    log.touch()
    # The check counts the runs, and holds up the sixth: two clean runs and three trials are done.
    check = f"echo >> {log}; test $(wc -l < {log}) != 6 || sleep 5"
    with started([LANEWISE, "inject", "-o", path, "--function", "printed", "--trials", 8,
                  "--seed", 4, "--check", check, "--", victim()],
                 env={**os.environ, "TMPDIR": str(folder())}) as process:
        while log.stat().st_size < 6 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        process.wait()
    assert len(rows(path, "trials")) == 3
    inject("printed", "--resume", "--check", check, path=path, trials=8)
    assert log.stat().st_size == 6 + 2 + 5 and not table(path, "trials")["warnings"]
    assert rows(path, "trials") == rows(
        inject("printed", "--seed", 4, "--check", "true", trials=8)[0], "trials")


@pytest.mark.parametrize("function, options, message", [
    ("printed", ["--seed", 9], "--seed 1"), ("printed", ["--check", "true"], "judged with other"),
    ("checked", [], "other instructions or results")])
def test_another_campaign_is_not_resumed_or_harmed(function, options, message):
    path, _ = inject("printed", trials=1)
    contents = path.read_bytes()
    assert message in inject(function, "--resume", *options, path=path, status=1)[1].stderr
    assert path.read_bytes() == contents


def test_each_trial_has_its_own_files_and_finds_the_users():
    (current := folder() / "run").mkdir()
    (current / "out").mkdir()
    (current / "out/result").write_text("the user's")
    (current.parent / "input").write_text("77\n")
    options = {"words": ["out/result", "../input"], "cwd": current}
    path, result = inject("printed", "--compare", "out/result", "--jobs", 3, **options)
    assert {row["cause"] for row in rows(path, "trials")} == {"out/result differs"}
    assert "standard output differs between clean runs" in result.stderr
    assert outcomes(inject("wasted", "--compare", "./out/result", "--jobs", 3, **options)[0]) == {
        "masked": 6}
    inject("printed", "--ignore-stdout", **options)
    assert (current / "out/result").read_text() == "the user's"


def test_a_compared_file_may_have_an_absolute_path():
    output = scratch()
    assert outcomes(inject("printed", "--compare", output, words=[output])[0]) == {"sdc": 6}
    output.write_text("golden")
    assert "did not write" in inject("printed", "--compare", output, status=1)[1].stderr
    assert output.read_text() == "golden"


def test_a_check_judges_in_place_of_standard_output():
    assert outcomes(inject("printed", "--check", "grep -q '^1045 '")[0]) == {"sdc": 6}
    assert outcomes(inject("floated", "--check", "grep -q '^1045 ' result",
                           words=["result"])[0]) == {"masked": 6}


def test_every_run_reads_the_same_standard_input():
    (numbers := scratch()).write_text("500\n")
    with numbers.open() as stdin:
        path, _ = inject("checked", words=["", "-"], stdin=stdin)
    assert {int(row["before"], 16) for row in rows(path, "trials")} == {500}


@pytest.mark.parametrize("function, options, words, status, message", [
    ("wander", [], [], 1, "two clean runs disagree: their instructions part"),
    ("printed", [], ["result"], 1, "two clean runs disagree: their standard output differs"),
    ("idle", [], [], 1, "nothing to corrupt"),
    ("printed", ["--compare", "absent"], [], 1, "no file absent"),
    ("printed", ["--check", "echo why >&2; false"], [], 1, "clean run (it said: why)"),
    ("printed", [], ["", "absent"], 1, "exited with status 9: printed was never called"),
    ("printed", ["--shard", "2/2"], [], 2, "I/N"),
    ("printed", ["--compare", "/absent", "--jobs", 2], [], 2, "relative path"),
])
def test_refuses_with_the_reason(function, options, words, status, message):
    path, result = inject(function, *options, words=words, status=status)
    assert message in result.stderr and not path.exists()
