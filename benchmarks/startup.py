"""How long the commands that only read take, beside importing pandas.

python -m benchmarks.startup
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import report, wall_seconds

ROOT = Path(__file__).parents[1]
ROUNDS = 7


def seconds(*arguments: object) -> tuple[float, float]:
    """The CPU and the wall-clock time of a new Python."""
    command = [sys.executable, *map(str, arguments)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    wall = wall_seconds(lambda: subprocess.run(command, cwd=ROOT, check=True, capture_output=True))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def main() -> None:
    # An installed package comes compiled, as pandas does.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.json")
        seconds("-m", "rulekit", "fit", "iris", "--method", "cbrbcs-refined", "--out", model)
        targets = {
            "rulekit stats results/table4": (["-m", "rulekit", "stats", "results/table4"], 2.5),
            "rulekit rules MODEL": (["-m", "rulekit", "rules", model], 1.3),
        }
        commands = [["-c", "import pandas"], *(command for command, _ in targets.values())]
        # Taking turns spreads any outside load evenly.
        rounds = [[seconds(*command) for command in commands] for _ in range(ROUNDS)]
    (cpu, wall), *others = (map(min, zip(*own, strict=True)) for own in zip(*rounds, strict=True))
    report("import pandas", f"{wall:.2f} s, {cpu:.2f} CPU seconds")
    for (name, (_, most)), (own_cpu, own_wall) in zip(targets.items(), others, strict=True):
        measured = f"{own_wall / wall:.2f} times ({own_cpu / cpu:.2f} in CPU time)"
        report(f"{name}, at most {most} times as long", measured, own_wall / wall <= most)


if __name__ == "__main__":
    main()
