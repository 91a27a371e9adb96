"""A notebook's cell waits for the GPU before both reads. Its text is only in linecache."""

import ast
import linecache
import os
import tempfile

CELLS = [
    """import time, torch
a = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
a @ a
""",
    """torch.cuda.synchronize()
start = time.perf_counter()
for _ in range(30):
    a @ a
torch.cuda.synchronize()
print((time.perf_counter() - start) / 30)
""",
]
names = {"__name__": "__main__"}
for number, cell in enumerate(CELLS):
    file = os.path.join(tempfile.gettempdir(), f"ipykernel_{os.getpid()}", f"{271828 + number}.py")
    linecache.cache[file] = (len(cell), None, cell.splitlines(keepends=True), file)
    for statement in ast.parse(cell, file).body:
        exec(compile(ast.Module([statement], []), file, "exec"), names)
