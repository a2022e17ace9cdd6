"""`--own` and `--library`."""
import pytest

from chrome_events import complete, saved, trace_file
from harness import lanewise, rows, table

CALLS = ["train.py(3): main", "lib/helpers.py(8): tidy", "/env/site-packages/acme/io.py(5): parse"]


def nested_calls():
    return trace_file([complete("python_function", name, depth, 1000 - 2 * depth)
                       for depth, name in enumerate(CALLS)])


@pytest.mark.parametrize("options, site", [
    ([], "tidy"),
    (["--own", "acme"], "parse"),
    (["--own", "*packages/ac*"], "parse"),
    (["--own", "parse"], "parse"),
    (["--own", "acm"], "tidy"),
    (["--library", "lib/"], "main"),
    (["--library", "helpers"], "main"),
    (["--library", "lib", "--own", "lib/helpers.py"], "tidy"),
    (["--own", "acme", "--library", "acme/io.py"], "tidy"),
    (["--own", "acme", "--from", "0.0001"], "parse"),
])
def test_the_users_word_decides_which_function_is_named(options, site):
    assert rows(nested_calls(), "summary", *options)[0]["subject"] == site


def test_it_holds_for_several_files_and_for_native_code():
    paths = [saved("main;solve;lu_factor 70\n"), saved("main;solve;lu_swap 30\n")]
    assert "100%  solve" in lanewise("report", *paths, "--library", "lu_*").stdout


def test_a_pattern_that_matches_nothing_is_pointed_out_and_an_empty_one_refused():
    (warning,) = table(nested_calls(), "summary", "--own", "acme", "--library", "acm")["warnings"]
    assert "--library 'acm' matches no" in str(warning)
    assert "empty" in lanewise("report", nested_calls(), "--own", "", status=2).stderr
