"""A sweep on two nodes, under mpirun and under Slurm's srun. A rank is killed, and the sweep is resumed.

Each node is a network namespace with a host name of its own. A cable joins the two, and neither has any other route.

usage: cluster_test.py HARDWIRE CLASS [--without-mpi]
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SKIPPED = 77
HARDWIRE = sys.argv.pop(1)
ADDRESSES = {"node0": "192.0.2.1", "node1": "192.0.2.2"}
POINTS = 400
SWEEP = """
model: llama-3.2-1b
workload: {input_tokens: 16, output_tokens: 16}
vary:
  fabric.lanes: {from: 65536, to: 376832, step: 16384}
  clock_mhz: {from: 810, to: 1000, step: 10}
maximize: performance.tokens_per_s_per_user
"""


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=60).stdout


def namespace(node):
    return f"hardwire-{os.getpid()}-{node}"


def processes_on(node):
    return [int(pid) for pid in output_of("ip", "netns", "pids", namespace(node)).split()]


def sweeps_on(node):
    """The ids of a node's rank and of its workers, each with its parent's."""
    parents = {}
    for pid in processes_on(node):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            _, name, _, parent, *_ = Path(f"/proc/{pid}/stat").read_text().split()
            if name == "(hardwire)":
                parents[pid] = int(parent)
    return parents


def bytes_received(node):
    (cable,) = json.loads(output_of("ip", "-n", namespace(node), "-j", "-s", "link", "show", "cable"))
    return cable["stats64"]["rx"]["bytes"]


def remove(node):
    for pid in processes_on(node):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    output_of("ip", "netns", "delete", namespace(node))


class Cluster:
    """The tests. A subclass gives `launcher`, the words that start a rank on each node."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}  # OpenMPI's plug-ins leak.
        for node in ADDRESSES:
            output_of("ip", "netns", "add", namespace(node))
            self.addCleanup(remove, node)
            (self.folder / node).mkdir()
        near, far = map(namespace, ADDRESSES)
        output_of("ip", "-n", near, "link", "add", "cable", "type", "veth", "peer", "cable", "netns", far)
        for node, address in ADDRESSES.items():
            output_of("ip", "-n", namespace(node), "address", "add", f"{address}/24", "dev", "cable")
            for device in ("lo", "cable"):
                output_of("ip", "-n", namespace(node), "link", "set", device, "up")

        # Runs a command line on a node, as ssh would.
        self.login = self.folder / "login"
        self.login.write_text(
            f'#!/bin/sh\nnode=$1\nshift\nexport TMPDIR="{self.folder}/$node"\n'
            f'exec ip netns exec "{namespace("$node")}" unshare --uts sh -c "hostname $node; $*"\n'
        )
        self.login.chmod(0o755)
        (self.folder / "sweep.yaml").write_text(SWEEP)

    def start(self, node, command):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [self.login, node, command],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def log(self):
        return (self.folder / "log").read_text()[-4000:]

    def wait_until(self, what, holds):
        deadline = time.monotonic() + 120
        while not holds():
            self.assertLess(time.monotonic(), deadline, f"waited in vain until {what}\n{self.log()}")
            time.sleep(0.02)

    def sweep(self):
        return self.start("node0", f"{self.launcher} {HARDWIRE} sweep sweep.yaml -o study --json > result.json")

    def results_saved(self):
        journal = self.folder / "study/sweep.journal"
        return journal.read_bytes().count(b"\n") if journal.exists() else 0

    def kill_a_rank_in_mid_sweep(self, node):
        shutil.rmtree(self.folder / "study", ignore_errors=True)
        job = self.sweep()
        self.wait_until("there are results", lambda: self.results_saved() > 30)
        parents = sweeps_on(node)
        (rank,) = (pid for pid, parent in parents.items() if parent not in parents)
        os.kill(rank, signal.SIGKILL)
        self.wait_until("the job ends", lambda: job.poll() is not None and not any(map(sweeps_on, ADDRESSES)))
        self.assertNotEqual(job.returncode, 0)
        self.assertFalse((self.folder / "study/results.csv").exists())

    def test_resumes_after_either_rank_is_killed_and_gives_the_table_of_one_process(self):
        output_of(HARDWIRE, "sweep", self.folder / "sweep.yaml", "-o", self.folder / "alone", "--jobs", "1")
        for node in ADDRESSES:
            self.kill_a_rank_in_mid_sweep(node)
            before = bytes_received("node0")
            self.assertEqual(self.sweep().wait(timeout=300), 0, self.log())
            if node == "node0":  # Many points were left. The other node's results, of some kB each, took the cable.
                self.assertGreater(bytes_received("node0") - before, 200_000)
            result = json.loads((self.folder / "result.json").read_text())["sweep"]
            self.assertEqual((result["points"], result["workers"]), (POINTS, 2))
            self.assertIn(result["computed"], range(1, POINTS - 25))
            self.assertEqual(*((self.folder / name / "results.csv").read_text() for name in ("study", "alone")))


class Mpirun(Cluster, unittest.TestCase):
    needs = ("mpirun",)

    def setUp(self):
        super().setUp()
        self.launcher = (
            f"mpirun --allow-run-as-root --host {','.join(ADDRESSES)} --bind-to none --mca plm_rsh_agent {self.login}"
        )


class Slurm(Cluster, unittest.TestCase):
    needs = ("mpirun", "slurmctld", "slurmd", "srun")
    launcher = "srun --mpi=pmix --nodes=2 --ntasks=2"

    def setUp(self):
        super().setUp()
        settings = [
            "ClusterName=test",
            f"SlurmctldHost=node0({ADDRESSES['node0']})",
            "AuthType=auth/none",
            "CredType=cred/none",
            "ProctrackType=proctrack/linuxproc",
            "MailProg=/bin/true",
            f"StateSaveLocation={self.folder}/state",
            f"SlurmctldPidFile={self.folder}/slurmctld.pid",
            f"SlurmdPidFile={self.folder}/%n/slurmd.pid",
            f"SlurmdSpoolDir={self.folder}/%n",
            f"TmpFS={self.folder}/%n",
            *(f"NodeName={node} NodeAddr={address}" for node, address in ADDRESSES.items()),
            "PartitionName=all Nodes=ALL Default=YES",
        ]
        self.environment["SLURM_CONF"] = str(self.folder / "slurm.conf")
        (self.folder / "slurm.conf").write_text("\n".join(settings) + "\n")
        # A node has no cgroups. slurmd would fail to tell their version, though nothing here uses them.
        (self.folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.start("node0", "exec slurmctld -D")
        for node in ADDRESSES:
            self.start(node, "exec slurmd -D")
        self.wait_until("both nodes take a job", lambda: self.start("node0", "srun -I5 -N2 true").wait() == 0)


if __name__ == "__main__":
    missing = [name for name in ("ip", "unshare", *globals()[sys.argv[1]].needs) if not shutil.which(name)]
    if "--without-mpi" in sys.argv:
        missing.append("a build with OpenMPI")
    if missing or subprocess.call(["unshare", "--net", "--mount", "true"]) != 0:
        print(f"skipped: needs {', '.join(missing) or 'the right to make namespaces'}")
        sys.exit(SKIPPED)
    unittest.main()
