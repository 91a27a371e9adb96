"""Three chains have a stream each, and a counter is bumped in the default stream between them."""

import sys
import time

import cupy

fixed = "--fixed" in sys.argv
iterate = cupy.ElementwiseKernel(
    "", "float32 x", "for (int k = 0; k < 40000; ++k) x = __cosf(x) + 0.1f", "iterate"
)
streams = [cupy.cuda.Stream(non_blocking=fixed) for _ in range(3)]
chains = [cupy.zeros(4096, cupy.float32) for _ in streams]
done = cupy.zeros(1, cupy.int32)


def sweep():
    for stream, chain in zip(streams, chains):
        with stream:
            iterate(chain)
        cupy.add(done, 1, out=done)  # expect: stream-serialization


sweep()
cupy.cuda.Device().synchronize()
start = time.perf_counter()
for _ in range(60):
    sweep()
cupy.cuda.Device().synchronize()
print(f"{(time.perf_counter() - start) / 60 * 1e3:.3f} ms per step")
