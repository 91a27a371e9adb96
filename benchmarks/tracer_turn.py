"""tracer_turn.py FOLDER CPU PROGRAM [ARGUMENT...]: runs a PyTorch program when it is its turn.

Importing and writing a report take longer than these programs run, so many import at once, take
turns, and then end at once. CPU is the one core for the program's own threads, or "any".
"""

import fcntl
import importlib
import os
import runpy
import sys
from pathlib import Path


def wait_for(lock: Path, kind: int) -> int:
    descriptor = os.open(lock, os.O_RDONLY)
    fcntl.flock(descriptor, kind)
    return descriptor


folder, cpu, program = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
torch = importlib.import_module("torch")
if "import torchvision\n" in Path(program).read_text():
    importlib.import_module("torchvision")
(folder / f"start.{os.getpid()}").touch()
turn = wait_for(folder / "start", fcntl.LOCK_EX)
if cpu != "any":
    # A tracer starts its threads with CUDA, and they are to stay free.
    torch.empty(1, device="cuda")
    os.sched_setaffinity(0, {int(cpu)})
sys.argv = sys.argv[3:]
runpy.run_path(program, run_name="__main__")
os.close(turn)
(folder / f"end.{os.getpid()}").touch()
wait_for(folder / "end", fcntl.LOCK_SH)
