"""timeit around CuPy calls that only queue their work. Advice: End the timed code"""

import sys
import timeit

import cupy as cp

fixed = "--fixed" in sys.argv
signal = cp.random.random((4096, 4096), dtype=cp.float32)


def work():
    cp.fft.fft2(signal)
    if fixed:
        cp.cuda.Device().synchronize()


work()
cp.cuda.Device().synchronize()
seconds = timeit.timeit(work, number=50)  # expect: unsynced-timer
cp.cuda.Device().synchronize()
print(f"claimed {seconds / 50 * 1e3:.2f} ms")
