"""Several CPU devices, and two real processes on loopback."""

import ipaddress
import json
import os
import socket
import subprocess
import sys
import time

import jax
import numpy as np
import psutil
import pytest

import rates

ARGUMENTS = [
    "sweep",
    "--dim",
    "3",
    "--outputs",
    "2",
    "--points",
    "8",
    "--widths",
    "8",
    "16",
    "32",
    "--json",
    "--out",
    "out",
]


def expected(replicates):
    return rates.sweep(
        rates.targets.TwoSubspaces(3, 2), points=8, widths=[8, 16, 32], replicates=replicates
    ).errors


def test_three_devices_all_work_and_draw_what_one_draws():
    program = """
import json, rates
from rates.engine.problem import Problem
used, gathered = set(), Problem.gathered
Problem.gathered = lambda self, parts: used.add(parts[0][0].device.id) or gathered(self, parts)
result = rates.sweep(rates.targets.TwoSubspaces(3, 2), points=8, widths=[8, 16, 32], replicates=7)
print(json.dumps([sorted(used), result.errors.tolist()]))
"""
    settings = os.environ | {"JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu"}
    used, errors = json.loads(subprocess.check_output([sys.executable, "-c", program], env=settings))
    assert used == [0, 1, 2]
    np.testing.assert_allclose(errors, expected(7), rtol=1e-5)


def host_is_loopback():
    try:
        found = socket.getaddrinfo(socket.gethostname(), None)
    except OSError:
        return False
    return all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found)


@pytest.mark.skipif(
    not host_is_loopback(), reason="collectives would listen beyond loopback, on the host's name"
)
def test_two_processes_resume_together_and_only_one_writes(tmp_path, cli):
    assert cli(*ARGUMENTS, "--replicates", 2).status == 0
    (tmp_path / "second").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def start(folder, *flags, **variables):
        command = [
            sys.executable,
            "-m",
            "rates",
            *ARGUMENTS,
            "--replicates",
            "7",
            "--coordinator",
            f"127.0.0.1:{port}",
        ]
        settings = os.environ | {"JAX_PLATFORMS": "cpu"} | variables
        return subprocess.Popen([*command, *flags], cwd=folder, env=settings, stdout=subprocess.PIPE)

    slurm = {
        "SLURM_JOB_ID": "1",
        "SLURM_STEP_NODELIST": "localhost",
        "SLURM_NTASKS": "2",
        "SLURM_STEP_NUM_NODES": "1",
    }
    running = [start(tmp_path, "--processes", "2", "--process-id", "0")]
    try:
        listening = []
        while running[0].poll() is None and not listening:
            time.sleep(0.05)
            listening = [
                c.laddr for c in psutil.Process(running[0].pid).net_connections() if c.status == "LISTEN"
            ]
        assert [(address.ip.removeprefix("::ffff:"), address.port) for address in listening] == [
            ("127.0.0.1", port)
        ]
        running.append(start(tmp_path / "second", "--slurm", **slurm, SLURM_PROCID="1", SLURM_LOCALID="1"))
        first, second = (process.communicate(timeout=200)[0] for process in running)
    finally:
        for process in running:
            process.kill()
    assert [process.returncode for process in running] == [0, 0]
    np.testing.assert_allclose(json.loads(first)["errors"], expected(7), rtol=1e-5)
    assert rates.load_sweep(tmp_path / "out").replicates == 7
    assert second == b""
    assert not list((tmp_path / "second").iterdir())


def test_no_cluster_is_detected_unasked(monkeypatch, cli):
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda *arguments, **options: calls.append(options))
    monkeypatch.setenv("SLURM_PROCID", "0")
    assert cli(*ARGUMENTS, "--replicates", 2).status == 0
    assert not calls
    rates.join_cluster("127.0.0.1:7000", 2, 0)
    assert calls == [{"cluster_detection_method": "deactivate", "coordinator_bind_address": "127.0.0.1:7000"}]
