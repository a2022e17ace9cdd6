"""The commands that docs/walkthrough.md shows."""
import os
import re
import shutil

from harness import LANEWISE, ROOT, needs_program, run, scratch


@needs_program("patch")
def test_every_command_runs_and_the_fix_keeps_the_result():
    shutil.copytree(ROOT / "examples", (folder := scratch()) / "examples")
    source = folder / "examples/starved_device.c"
    source.write_text(re.sub(r"STEPS = \d+", "STEPS = 20", source.read_text()))
    environment = {**os.environ, "PATH": f"{LANEWISE.parent}:{os.environ['PATH']}"}
    losses = set()
    for command in re.findall(r"^    \$ (.*)", (ROOT / "docs/walkthrough.md").read_text(), re.M):
        is_gate = "--fail-above" in command  # Its verdict depends on the machine's load.
        result = run(["sh", "-c", command], None, cwd=folder, env=environment)
        assert result.returncode in ((0, 3) if is_gate else (0,)), f"{command}\n{result.stderr}"
        if command.startswith("lanewise record"):
            assert "prepare_batch" in result.stderr
            losses.add(result.stdout)
    assert len(losses) == 1
