"""The demo's first run, with an empty cache and then with a full one. Usage: python -m benchmarks.cached_demo"""

import subprocess
import tempfile
import time

from benchmarks.rig import PITBIRD

ARMS = ["--candidate", "configs/candidate.yaml", "--baseline", "configs/app.yaml"]


def seconds(folder, *python_options):
    started = time.perf_counter()
    command = [PITBIRD.with_name("python"), *python_options, PITBIRD, "gate", "run", *ARMS]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr[-2000:]
    return time.perf_counter() - started, done.stderr


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([PITBIRD, "init"], cwd=folder, check=True, capture_output=True)
        cold, cached = seconds(folder)[0], seconds(folder)[0]
        imported = {line.rpartition("|")[2].strip() for line in seconds(folder, "-X", "importtime")[1].splitlines()}
    print(f"Cold: {cold:.1f} s. Cached: {cached:.2f} s, 1/{cold / cached:.0f}. Imports torch: {'torch' in imported}.")


if __name__ == "__main__":
    main()
