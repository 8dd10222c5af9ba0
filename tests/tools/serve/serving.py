"""Runs `hardwire serve` on a free loopback port."""

import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serving(hardwire, chip, key):
    """Yields the URL of the API and the process, which must then end cleanly on SIGTERM."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log"
        with log.open("w") as errors:
            variables = os.environ | {"HARDWIRE_API_KEY": key}
            server = subprocess.Popen([hardwire, "serve", chip, "--port", "0"], stderr=errors, env=variables)
        try:
            while not (url := re.search(r"(http://127\.0\.0\.1:\d+/v1)\n", log.read_text())):
                assert server.poll() is None, log.read_text()
                time.sleep(0.05)
            yield url[1], server
            server.send_signal(signal.SIGTERM)
            assert server.wait(60) == 0
            assert "completions 200" in log.read_text()
        finally:
            server.kill()
