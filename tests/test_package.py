import subprocess
import sys

import pytest

import wasserlab as wl

HEAVY = {"panel", "bokeh", "cvxpy", "pythia8mc"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "from wasserlab import *"],
        ["-m", "wasserlab", "--help"],
        ["-m", "wasserlab", "app", "-h"],
    ],
)
def test_importing_and_asking_for_help_load_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}
    assert "wasserlab" in loaded
    assert not loaded & HEAVY


def test_every_exported_name_exists_and_is_documented():
    for name in dir(wl):
        part = getattr(wl, name)
        for exported in getattr(part, "__all__", []):
            value = getattr(part, exported)
            assert value.__doc__ or not callable(value), f"{name}.{exported}"
