"""A CuPy loop, captured from a stream."""

import cupy

stream = cupy.cuda.Stream(non_blocking=True)
with stream:
    x = cupy.arange(1 << 16, dtype=cupy.uint32)
    spare = cupy.empty_like(x)

    def stir():
        for _ in range(10):
            cupy.copyto(spare, x)
            cupy.multiply(x, 1664525, out=x)
            cupy.add(x, spare, out=x)
            cupy.add(x, 12345, out=x)

    stir()
    stream.begin_capture()
    stir()
    graph = stream.end_capture()
    for _ in range(200):
        graph.launch(stream)
    print(x.get().sum())
