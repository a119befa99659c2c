"""Time every feature through Python and the command: python benchmarks/interfaces.py [AREA[:WORD] ...]

A file of benchmarks/features/ is an area. Its `FEATURES` maps a label to a case and its three sizes: small,
large, and ten times the work of large. `case(size)` runs in an empty folder, writes its input there, and
returns a function to time and the arguments of the command that does the same. Either may be None.

Times are CPU seconds on one thread. Python's leave out imports, and the command's include them. Memory is
the peak of the whole process, libraries included, as Linux reports it.
"""

import argparse
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

AREAS = Path(__file__).resolve().with_name("features")
COMMAND = Path(sys.executable).with_name("qdepth")
COLUMNS = ["feature", "sizes", "Python, s", "Python, MB", "command, s", "command, MB"]


def apart(function, *arguments):
    """Call in a new process. This one stays small, since a command's peak starts at its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def features(area):
    return runpy.run_path(str(AREAS / f"{area}.py"))["FEATURES"]


def sizes_by_label(area):
    return {label: sizes for label, (_, sizes) in features(area).items()}


def call(work):
    """The seconds and megabytes of a call."""
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak of making the input.
    start = time.process_time()
    work()
    seconds = time.process_time() - start
    return seconds, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def through_python(area, label, root):
    """For each size, the cost in Python, and the command with its folder. A first run loads the libraries."""
    case, sizes = features(area)[label]
    results = []
    for size in (sizes[0], *sizes):
        os.chdir(folder := tempfile.mkdtemp(dir=root))
        work, command = case(size)
        results.append((work and call(work), command, folder))
        del work
    return results[1:]


def through_command(command, folder):
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen([COMMAND, *shlex.split(command)], cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            log.seek(0)
            raise RuntimeError(f"qdepth {command} failed: {log.read()}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def cells(costs):
    """Two cells, of seconds and of megabytes, each with a figure for every size."""
    if not any(costs):
        return ["", ""]
    seconds = [f"{float(f'{cost[0]:.2g}'):g}" if cost else "–" for cost in costs]
    megabytes = [f"{cost[1]:.0f}" if cost else "–" for cost in costs]
    return [" / ".join(seconds), " / ".join(megabytes)]


def row(area, label, sizes):
    with tempfile.TemporaryDirectory() as root:
        results = apart(through_python, area, label, root)
        commands = [command and through_command(command, folder) for _, command, folder in results]
    shown = " / ".join(f"{size:,}" if isinstance(size, int) else str(size) for size in sizes)
    return [label, shown, *cells([cost for cost, _, _ in results]), *cells(commands)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("areas", nargs="*", metavar="AREA[:WORD]", help="WORD keeps the labels that have it")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="features at a time")
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    chosen = [
        (area, label, sizes)
        for choice in options.areas or sorted(path.stem for path in AREAS.glob("*.py"))
        for area, _, word in [choice.partition(":")]
        for label, sizes in apart(sizes_by_label, area).items()
        if word in label
    ]
    print("|", " | ".join(COLUMNS), "|\n| :-- | :-- | --: | --: | --: | --: |")
    with ThreadPoolExecutor(options.jobs) as pool:
        for figures in pool.map(lambda feature: row(*feature), chosen):
            print("|", " | ".join(figures), "|", flush=True)


if __name__ == "__main__":
    main()
