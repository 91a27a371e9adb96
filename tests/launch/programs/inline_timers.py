"""Timers that are written out where they are used."""

import datetime
import time
import time as clocks
import timeit
import warnings
from time import time as wall
from types import SimpleNamespace

from harness import begin, case, keep, shared_case, work

begin("module_level", "1 1")
for _ in range(2):
    start = time.time()
    work(1)
    end = time.time()
    keep(end - start)
    work(8)


@case("1 2 3 4 5 6")
def every_clock():
    t = time.perf_counter()
    work(1)
    keep(time.perf_counter() - t)
    t = time.perf_counter_ns()
    work(2)
    keep((time.perf_counter_ns() - t) / 1e6)
    t = clocks.monotonic()
    work(3)
    keep(clocks.monotonic() - t)
    t = wall()
    work(4)
    keep(wall() - t)
    t = timeit.default_timer()
    work(5)
    keep(timeit.default_timer() - t)
    t = time.clock_gettime(time.CLOCK_MONOTONIC)
    work(6)
    keep(time.clock_gettime(time.CLOCK_MONOTONIC) - t)


@case("1 2")
def aliases(clock=time.perf_counter):
    t = clock()
    work(1)
    keep(clock() - t)
    tick = time.monotonic
    t = tick() * 1000
    work(2)
    keep(1000 * tick() - t)


@case("1 2 3")
def dates():
    warnings.simplefilter("ignore", DeprecationWarning)
    began = datetime.datetime.now()
    work(1)
    keep((datetime.datetime.now() - began).total_seconds())
    began = datetime.datetime.utcnow()
    work(2)
    ended = datetime.datetime.utcnow()
    keep(str(ended - began))
    began = datetime.datetime.now(datetime.timezone.utc).timestamp()
    work(3)
    keep(datetime.datetime.now(datetime.timezone.utc).timestamp() - began)


@case("2 3 3 4 5")
def timeit_functions():
    timeit.timeit(lambda: work(1), number=2)
    timeit.repeat("work(3)", globals=globals(), number=1, repeat=2)
    timeit.Timer("work(2)", setup="from harness import work\nwork(16)").timeit(2)
    timeit.Timer(lambda: work(5)).repeat(1, 1)


@case("1", before_3_11="17?")
def timeit_with_a_sleep_in_its_setup():
    timeit.timeit("work(1)", "time.sleep(0); work(16)", number=1, globals=globals())


@shared_case
def consecutive_stamps():
    t0 = time.time()
    work(1)
    t1 = time.time()
    work(2)
    t2 = time.time()
    work(8)
    t3 = time.time()
    work(4)
    t4 = time.time()
    keep(t1 - t0, t2 - t1, t2 - t0, t4 - t3)


@case("1 1 3 3")
def imagenet_lap_chain():
    meters = SimpleNamespace(data=[], batch=[])
    end = time.time()
    for _ in range(2):
        work(1)
        meters.data.append(time.time() - end)
        work(2)
        meters.batch.append(time.time() - end)
        work(8)
        end = time.time()


@shared_case
def lap_chain_through_a_copy():
    last = time.time()
    for _ in range(3):
        work(1)
        current = time.time()
        keep(current - last)
        last = current


@case("1 1")
def lap_chain_through_a_swap():
    current = time.time()
    for _ in range(2):
        work(1)
        previous, current = current, time.time()
        keep(current - previous)


@shared_case
def epoch_around_steps():
    for _ in range(2):
        epoch_start = time.time()
        for _ in range(2):
            step_start = time.time()
            work(1)
            keep(time.time() - step_start)
            work(1)
        keep(time.time() - epoch_start)


@shared_case
def start_after_warm_up():
    start = time.time()
    for step in range(5):
        if step == 3:
            start = time.time()
        work(1)
    keep(time.time() - start)


@shared_case
def totals():
    total = 0
    for _ in range(2):
        total -= time.time()
        work(1)
        total += time.time()
        work(8)
    once = -time.time()
    work(2)
    once += time.time()
    keep(total + once)


@shared_case
def labelled_by_use():
    start = time.time()
    work(1)
    keep(f"upload: {(time.time() - start) * 1e3:.1f} ms")
    start = time.time()
    work(2)
    kernel_ms = (time.time() - start) * 1e3
    start = time.time()
    work(3)
    dt = time.time() - start
    keep(kernel_ms + dt)


@case("1 2 2 3 4")
def more_totals():
    t = -time.time()
    work(1)
    t += time.time()
    total = 0
    for _ in range(2):
        total -= time.time()
        work(2)
        total += time.time()
        work(8)
    start = time.time()
    work(3)
    total = total + time.time() - start
    elapsed = time.time()
    work(4)
    elapsed = time.time() - elapsed
    keep(t, total, elapsed)


@shared_case
def wrong_sign():
    for _ in range(2):
        start = time.time()
        work(1)
        end = time.time()
        keep(abs(start - end))
        work(8)


@case("1 2 3 4")
def expressions():
    start = time.time()
    work(1)
    keep(f"took {time.time() - start:.3f} s")
    start = time.time()
    work(2)
    if (taken := time.time() - start) >= 0:
        keep(taken)
    start = time.time()
    work(3)
    keep(
        "a statement of several lines",
        1000
        * (
            time.time()  # the closing read
            - start
        ),
    )
    start = time.time()
    work(4)
    keep({"images per second": 256 / max(time.time() - start, 1e-9)})


@case("1 1", before_3_11="1? 1? 8?")
def one_line_comprehension():
    keep([(t := wall(), work(1), wall() - t, work(8)) for _ in range(2)])


@case("1 2")
def lambdas():
    millis = lambda: time.time() * 1000  # noqa: E731
    start = millis()
    work(1)
    keep(millis() - start)
    began = time.time()
    taken = lambda: time.time() - began  # noqa: E731
    work(2)
    keep(taken())


@shared_case
def best_and_worst():
    best, worst = 1e9, 0
    for _ in range(2):
        start = time.time()
        work(1)
        seconds = time.time() - start
        if seconds < best:
            best = seconds
        start = time.time()
        work(2)
        seconds = time.time() - start
        if seconds > worst:
            worst = seconds
    keep(best, worst)


@case("1 1 2 2")
def lists_of_laps():
    stamps = [time.time()]
    for _ in range(2):
        work(1)
        stamps.append(time.time())
    keep([b - a for a, b in zip(stamps, stamps[1:])])
    marks = []
    for _ in range(3):
        marks.append(time.time())
        work(2)
    keep([marks[i + 1] - marks[i] for i in range(2)])


@case("1 1 2 2")
def lists_of_starts_and_ends():
    starts, ends, both = [], [], []
    for _ in range(2):
        starts.append(time.time())
        work(1)
        ends.append(time.time())
        work(8)
        a = time.time()
        work(2)
        both.append((a, time.time()))
    keep([e - s for s, e in zip(starts, ends)], [b - a for a, b in both])


@case("1 4")
def list_positions():
    t = [time.time()]
    work(1)
    t.append(time.time())
    work(2)
    t.append(time.time())
    work(4)
    t.append(time.time())
    keep(t[1] - t[0], t[-1] - t[-2])


@case("1? 1? 8?")
def list_of_alternating_stamps():
    t = []
    for _ in range(2):
        t.append(time.time())
        work(1)
        t.append(time.time())
        work(8)
    keep([t[i + 1] - t[i] for i in range(0, 4, 2)])


@case("1 7")
def dict_of_stamps():
    at = {"start": time.time()}
    work(1)
    at["loaded"] = time.time()
    work(2)
    at["unused"] = time.time()
    work(4)
    at["done"] = time.time()
    keep(at["loaded"] - at["start"], at["done"] - at["start"])


@case("3 unpaired")
def attributes_of_two_objects():
    run, step = SimpleNamespace(), SimpleNamespace()
    run.began = time.time()
    work(1)
    step.began = time.time()
    work(2)
    keep(time.time() - run.began)


@shared_case
def branches():
    for slow in (False, True):
        if slow:
            start = time.time()
            work(2)
        else:
            start = time.time()
            work(1)
        keep(time.time() - start)


@case("1")
def time_to_first_token():
    start = time.time()
    first = None
    for _ in range(3):
        work(1)
        if first is None:
            first = time.time() - start
    keep(first)


@shared_case
def timer_inside_a_deadline():
    deadline = time.time() + 1000
    if deadline > time.time():
        start = time.time()
        work(1)
        keep(time.time() - start)


@case("")
def requests_in_flight_are_left_alone():
    sent = {}
    for request in range(2):
        sent[request] = time.time()
        work(1)
    for request in range(2):
        work(1)
        keep(time.time() - sent[request])


@case("1")
def restart_that_an_exception_skips():
    start = time.time()
    work(1)
    try:
        int("x")
        start = time.time()
    except ValueError:
        keep(time.time() - start)


@case("2 2")
def window_of_steps():
    start = time.time()
    for step in range(1, 5):
        work(1)
        if step % 2 == 0:
            keep(2 / (time.time() - start))
            start = time.time()
