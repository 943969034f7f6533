"""`rulekit.reducts`, from reading the table to the printed screen, with every value a category."""

from functools import partial

import rulekit
from benchmarks.measure import cpu_seconds, report, with_peak_memory

MOST_SECONDS = {"lymphography": 0.1, "dermatology": 2, "nursery": 0.5, "adult": 10}


def screen(name: str) -> str:
    return str(rulekit.reducts(name, discretise="none"))


if __name__ == "__main__":
    screen("zoo")  # imports what is needed
    for name, most in MOST_SECONDS.items():
        seconds = cpu_seconds(partial(screen, name), repeats=3)
        report(f"all reducts of {name} in {most} s", f"{seconds:.3f} s", seconds <= most)
    _, peak = with_peak_memory(screen, "adult")
    report("adult in 500 MB, with Python and its libraries", f"{peak:.0f} MB", peak <= 500)
