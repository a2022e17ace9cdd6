"""Probes on a real server: PostgreSQL under pgbench, in a scratch cluster on a Unix socket."""
import glob
import pathlib
import signal
import time

import pytest

from harness import (AS_USER, LANEWISE, SCRATCH, each_user, rows, run, scratch, started, total,
                     where)

SERVERS = sorted(glob.glob("/usr/lib/postgresql/*/bin/postgres"))
pytestmark = pytest.mark.skipif(not SERVERS, reason="needs Debian's postgresql")


@pytest.fixture(scope="module")
def cluster():
    """The postmaster's pid, and a function that gives a client's command line."""
    tools, data = pathlib.Path(SERVERS[-1]).parent, scratch()
    run([*AS_USER, tools / "initdb", "--no-sync", "--no-locale", "-U", "tester", data])

    def client(name, *words):
        return [*AS_USER, tools / name, "-h", SCRATCH, "-U", "tester", *words]

    command = [*AS_USER, tools / "postgres", "-D", data, "-k", SCRATCH, "-h", "", "-F"]
    with started(command) as server:
        while run(client("pg_isready"), status=None).returncode:
            assert server.poll() is None
            time.sleep(0.05)
        yield server.pid, client
        server.send_signal(signal.SIGQUIT)
        server.wait(timeout=30)


@each_user
def test_every_query_of_old_and_new_backends_is_counted(cluster, user):
    pid, client = cluster
    path, script = scratch(".lw"), scratch(".sql")
    script.write_text("select 1;\nselect 2;\n")
    with started(client("psql", "-At", "postgres"), stdin=-1) as old:
        print("select 'early';", file=old.stdin, flush=True)
        assert old.stdout.readline() == "early\n"
        command = [*user, LANEWISE, "record", "-o", path, "-p", pid, "--probe", "postgresql:query*"]
        with started(command) as recorder:
            assert "recording" in recorder.stderr.readline()
            run(client("pgbench", "-n", "-c", 4, "-t", 100, "-f", script, "postgres"))
            old.communicate("select 'late';")
            recorder.send_signal(signal.SIGINT)
            recorder.communicate(timeout=30)
    queries = where(rows(path, "spans", "--by", "query"), name="postgresql:query")
    assert {row["value"]: row["count"] for row in queries} == {
        "select 1;": 400, "select 2;": 400, "select 'late';": 1}
    assert total(queries, "unclosed") == 0
