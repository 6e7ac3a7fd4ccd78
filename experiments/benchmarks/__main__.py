"""`python -m experiments.benchmarks [NAME...]` runs each benchmark in a process of its own, one at a time."""

import os
import subprocess
import sys
from pathlib import Path

known = sorted(
    path.stem for path in Path(__file__).parent.glob("[!_]*.py") if "if __name__" in path.read_text("utf-8")
)
if unknown := set(sys.argv[1:]) - set(known):
    sys.exit(f"unknown benchmark {min(unknown)}; choose from {', '.join(known)}")
if "OPENBLAS_CORETYPE" in os.environ:
    print("OPENBLAS_CORETYPE is set, which can halve the speed of NumPy and of the peers that use it.")
failed = []
for name in sys.argv[1:] or known:
    print(f"\n# {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"experiments.benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
