"""The benchmark still runs. Its figures are not judged here."""
import pytest

from harness import LANEWISE, PYTHON, ROOT, run, scratch

pytestmark = pytest.mark.skipif(b"__asan_init" in LANEWISE.read_bytes(),
                                reason="a sanitizer build is not benchmarked")


def bench(*words, **options):
    return run([PYTHON, ROOT / "bench/run", "--lanewise", LANEWISE, "--quick", *words], **options)


def test_every_row_runs_and_the_table_takes_its_place_in_the_manual():
    manual = (ROOT / "docs/performance.md").read_text()
    (copy := scratch(".md")).write_text(manual)
    table = bench("--update", copy).stdout
    assert "times `json.load`" in table and table in copy.read_text()
    assert copy.read_text().partition("## Targets")[2] == manual.partition("## Targets")[2] != ""


def test_the_check_of_growth_runs():
    result = bench("growth", "names", "ranks", "profile-depth", "recorded-names", status=None)
    assert result.stderr == "" and "| recorded-names |" in result.stdout
