"""`pytest --rig-path loopback`: a suite as tests.

Without a --rig option, nothing more of the rig is imported.
"""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("cores3-rig")
    group.addoption(
        "--rig-path",
        choices=("direct", "loopback", "inject", "acoustic"),
        help="run each gates.yaml over this path",
    )
    group.addoption("--rig-port", help="the board's serial port or pyserial URL")
    group.addoption("--rig-tier", choices=("smoke", "full"), help="default: smoke")
    group.addoption("--rig-pipeline", help="a program as the virtual device's DSP")
    group.addoption("--rig-out", help="the run directory")


def pytest_configure(config: pytest.Config) -> None:
    named = any(argument.split("::")[0].endswith("gates.yaml") for argument in config.args)
    if named or any(config.getoption(f"rig_{name}") for name in ("path", "port", "tier", "pipeline", "out")):
        config.pluginmanager.import_plugin("rig.pytest_suite")
