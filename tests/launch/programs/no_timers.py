"""Clock reads that measure no work."""

import datetime
import logging
import random
import threading
import time

from harness import case, keep, shared_case, work
from timer_tools import Stopwatch

PROGRAM_START = time.time()


def log(message):
    keep(f"[{time.time() - PROGRAM_START:8.2f}] {message}")


@shared_case
def deadline():
    deadline = time.monotonic() + 1000
    for _ in range(2):
        work(1)
        if time.monotonic() > deadline:
            break
        keep(deadline - time.monotonic())


@shared_case
def time_limit():
    start = time.time()
    steps = 0
    while time.time() - start < 1000 and steps < 2:
        work(1)
        steps += 1


@case("")
def time_out_with_a_message():
    start = time.time()
    work(1)
    waited = time.time() - start
    if waited > 1000:
        raise TimeoutError(f"gave up after {waited} s")
    assert waited < 2000, f"took {waited} s"


@shared_case
def remaining_budget():
    start = time.time()
    work(1)
    keep(f"{3600 - (time.time() - start):.0f} s left", 3600 + start - time.time())


@case("")
def time_out_argument():
    done = threading.Event()
    done.set()
    start = time.time()
    work(1)
    done.wait(timeout=time.time() - start)


@shared_case
def frame_limiter():
    for _ in range(2):
        start = time.perf_counter()
        work(1)
        spent = time.perf_counter() - start
        if spent < 0.001:
            time.sleep(0.001 - spent)


@shared_case
def limiter_in_a_helper():
    def throttle(spent):
        time.sleep(max(0, 0.001 - spent))

    start = time.perf_counter()
    work(1)
    throttle(time.perf_counter() - start)


@case("")
def token_bucket():
    class Bucket:
        def __init__(self):
            self.tokens = 10
            self.filled = time.monotonic()

        def take(self):
            current = time.monotonic()
            self.tokens = min(10, self.tokens + (current - self.filled) * 5)
            self.filled = current
            self.tokens -= 1
            return self.tokens >= 0

    bucket = Bucket()
    for _ in range(2):
        if bucket.take():
            work(1)


@case("unpaired")
def fixed_rate_schedule():
    tick = time.monotonic()
    for _ in range(2):
        tick += 0.001
        work(1)
    keep(time.monotonic() - tick)


@shared_case
def heartbeat(period=0):
    last = time.time()
    for _ in range(2):
        work(1)
        if time.time() - last >= period:
            keep(f"alive after {time.time() - last:.1f} s")
            last = time.time()


@shared_case
def stamp_copied_on_some_passes():
    last = time.time()
    for step in range(4):
        work(1)
        current = time.time()
        if step % 2:
            keep(2 / (current - last))
            last = current


@shared_case
def slow_step_alarm():
    for _ in range(2):
        start = time.time()
        work(1)
        seconds = time.time() - start
        if seconds > 30:
            logging.warning("a step took %.1f s", seconds)


@shared_case
def progress():
    start = time.time()
    for done in range(1, 4):
        work(1)
        elapsed = time.time() - start
        keep(f"ETA {datetime.timedelta(seconds=elapsed / done * (3 - done))}")


@case("")
def eta_from_the_last_step():
    for left in (2, 1):
        start = time.time()
        work(1)
        eta_seconds = (time.time() - start) * left
        keep(eta_seconds, f"ETA: {(time.time() - start) * left:.0f} s")


@case("")
def log_lines_written_out():
    work(1)
    keep(f"[{time.time() - PROGRAM_START:.1f}s] model built")


@case("")
def schedule_by_the_clock():
    def learning_rate(progress):
        return 0.1 * (1 - progress)

    start = time.time()
    for _ in range(2):
        work(1)
        keep(learning_rate((time.time() - start) / 300))


@case("")
def cache_with_an_expiry():
    def is_fresh(entry):
        return time.time() - entry["made"] < 60

    entry = {"made": time.time()}
    work(1)
    keep(is_fresh(entry))


@case("")
def progress_line_that_appears_once_an_epoch():
    for _ in range(2):
        start = time.time()
        for step in range(3):
            work(1)
            if step % 100 == 0:
                keep(f"step {step}, {time.time() - start:.1f} s so far")


@case("")
def progress_through_an_object():
    watch = Stopwatch()
    for step in range(3):
        work(1)
        if step % 100 == 0:
            keep(watch.read())


@case("")
def log_lines_with_the_running_time():
    log("loading")
    work(1)
    log("training")
    work(1)
    log("done")


@shared_case
def stamps_and_seeds():
    random.seed(time.time_ns())
    work(1)
    keep(f"run-{int(time.time())}.pt", time.strftime("%H:%M"))
    work(1)
    keep({"at": datetime.datetime.now().isoformat()})
    work(1)
    logging.getLogger().warning("a record has a time stamp")
    keep(time.time() - 3600, time.time() % 60)


@case("")
def age_of_something_else():
    modified = time.time()
    work(1)
    modified = float("1e9")
    keep(time.time() - modified)


@case("")
def sleeps():
    time.sleep(0.001)
    work(1)
    time.sleep(0.001)


@case("1?")
def processor_time():
    start = time.process_time()
    work(1)
    keep(time.process_time() - start)


@case("")
def watchdog_thread():
    started, finished = threading.Event(), threading.Event()

    def watch():
        before = time.monotonic()
        started.set()
        finished.wait()
        keep(time.monotonic() - before)

    thread = threading.Thread(target=watch)
    thread.start()
    started.wait()
    work(1)
    finished.set()
    thread.join()


@shared_case
def alarm_after_an_early_return():
    start = time.time()
    work(1)
    gap = time.time() - start
    if gap < 100:
        keep("on time")
    else:
        keep("late", gap)
    if gap < 10:
        return
    keep(gap)


@case("")
def event_log():
    def record(name):
        keep(name, time.time() - PROGRAM_START)

    for _ in range(3):
        work(1)
        record("step")


@case("")
def clock_that_starts_at_zero_is_left_alone():
    def uptime():
        return time.time() - PROGRAM_START

    work(8)
    start = uptime()
    work(1)
    keep(uptime() - start)


@case("unpaired")
def first_and_last_record_are_left_alone():
    class Record:
        def __init__(self):
            self.at = time.time()

    records = []
    for _ in range(3):
        records.append(Record())
        work(1)
    keep(records[-1].at - records[0].at)


@shared_case
def start_that_is_moved():
    start = time.time()
    work(1)
    start += 0.5
    keep(time.time() - start)


@shared_case
def stamps_for_another_file():
    job = threading.local()
    job.launched_at = time.time()
    work(1)
    job.finished_at = time.time()


@case("unpaired")
def stamps_returned_in_a_tuple():
    def run():
        first = time.time()
        work(1)
        return first, time.time()

    began, ended = run()
    keep(ended - began)
