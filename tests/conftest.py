import json
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

TESTS = Path(__file__).parent


@pytest.fixture(autouse=True)
def isolated_from_the_user(monkeypatch, tmp_path_factory):
    """No test reaches the network, or the cache and data of whoever runs it."""
    home = tmp_path_factory.getbasetemp() / "home"
    monkeypatch.setenv("RULEKIT_OFFLINE", "1")
    monkeypatch.setenv("RULEKIT_CACHE", str(home / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.delenv("RULEKIT_DATA", raising=False)


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The tests' own processes already fill the cores."""
    import sklearn.ensemble  # noqa: F401  (only loaded libraries can be limited)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared():
    """Reference files that may not be redistributed, if they lie beside the checkout."""
    folder = TESTS.parent.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference files in ../shared")
    return folder


@pytest.fixture(scope="session")
def oracle():
    """Load a worked example by its name, such as `oracle("lem2_flu")`."""
    return lambda name: json.loads((TESTS / "oracles" / f"{name}.json").read_text("utf-8"))


class Done(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run a command in this process, as in `cli("stats", path)`."""
    from rulekit.cli import exit_status

    def run(*arguments):
        capsys.readouterr()
        status = exit_status([str(argument) for argument in arguments])
        return Done(status, *capsys.readouterr())

    return run


@pytest.fixture
def no_workers(monkeypatch):
    """Compute jobs in this process, which spares a test the start of each worker."""
    from rulekit.experiment import runner
    from rulekit.experiment.jobs.job import run_group

    computed = []

    def run_here(jobs, datasets, workers):
        for group in jobs:
            computed.append(group)
            yield group, run_group(group, datasets[group.data_hash])

    monkeypatch.setattr(runner, "run_locally", run_here)
    return computed
