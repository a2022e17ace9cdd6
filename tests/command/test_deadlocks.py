"""Deadlocks in live programs. tests/unit/test_locks.c has the rules."""
import re

import pytest

from harness import build, record, rows, where

each_sampler = pytest.mark.parametrize("sampler", ["auto", "timer"])


@each_sampler
@pytest.mark.parametrize("count", [1, 3])
def test_a_ring_of_mutexes_is_a_deadlock_and_no_convoy(count, sampler):
    path, _ = record([build("record/deadlock.c"), count], "--sampler", sampler)
    found = rows(path, "summary")
    (deadlock,) = where(found, kind="deadlock")
    assert deadlock["finding"].startswith("Deadlock") and not where(found, kind="lock_convoy")
    waiters = re.findall(r"hread (\d+) waits in take_two", deadlock["finding"])
    holders = re.findall(r"thread (\d+) holds", deadlock["finding"])
    assert len(set(waiters)) == count
    assert holders == waiters[1:] + waiters[:1] if count > 1 else "itself" in deadlock["finding"]
