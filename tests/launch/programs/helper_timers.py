"""Timers that go through functions and classes, most of them in another module."""

import asyncio
import contextlib
import time

import timer_tools as tools
from harness import case, keep, shared_case, work
from timer_tools import Stopwatch, Timer, section, tic, timed, toc


@case("1 2")
def helpers_that_return_the_time():
    start = tools.now()
    work(1)
    keep(tools.now() - start)
    start = tools.milliseconds()
    work(2)
    keep(tools.milliseconds() - start)


@shared_case
def helper_that_takes_the_start():
    outer = tools.now()
    work(1)
    inner = tools.now()
    work(2)
    keep(tools.since(inner))
    work(4)
    tools.report("all", outer)


@shared_case
def helper_that_takes_both():
    a = tools.now()
    work(1)
    b = tools.now()
    work(2)
    c = tools.now()
    work(4)
    d = tools.now()
    keep(tools.between(a, c), tools.between(start=b, end=d))


@shared_case
def tic_and_toc():
    tic()
    work(1)
    keep(toc())
    work(8)
    tic()
    work(2)
    keep(toc())


@case("1 1 2")
def checkpoints():
    for _ in range(2):
        tools.checkpoint()
        work(1)
        tools.checkpoint()
        work(2)


@case("1 1 4")
def nested_decorators():
    @timed
    def step():
        work(1)

    @timed
    def epoch():
        step()
        step()
        work(2)

    epoch()


@case("1 6")
def recursive_decorator():
    @timed
    def descend(levels):
        work(1)
        if levels:
            descend(levels - 1)
        work(4 * levels)

    descend(1)


@case("2 7")
def nested_generators():
    with section("outer"):
        work(1)
        with section("inner"):
            work(2)
        work(4)


@case("2 7")
def nested_with_blocks():
    with Timer():
        work(1)
        with Timer() as inner:
            work(2)
        work(4)
    keep(inner)


@shared_case
def overlapping_objects():
    first = Timer().start()
    work(1)
    second = Timer()
    second.start()
    work(2)
    first.stop()
    work(4)
    second.stop()
    keep(first.seconds(), second.seconds())


@case("2 7")
def one_name_in_two_functions():
    def inner():
        watch = Stopwatch()
        work(2)
        keep(watch.read())

    watch = Stopwatch()
    work(1)
    inner()
    work(4)
    keep(watch.elapsed)


@shared_case
def laps():
    watch = Stopwatch()
    for _ in range(2):
        work(1)
        keep(watch.lap())
        work(2)
        keep(watch.lap())


@case("1")
def object_passed_to_a_function():
    def finish(clock):
        keep(clock.read())

    watch = Stopwatch()
    work(8)
    watch.restart()
    work(1)
    other = Stopwatch()
    finish(watch)
    keep(other)


@case("2")
def one_class_as_a_limit_and_as_a_timer():
    limit = Stopwatch()
    work(1)
    watch = Stopwatch()
    work(2)
    if limit.read() < 1000:
        keep(watch.read())


@shared_case
def labelled_sections():
    sections = tools.Sections()
    sections.enter("load")
    work(1)
    sections.enter("solve")
    work(2)
    sections.leave("load")
    work(4)
    sections.leave("solve")


@case("1 2")
def stack_of_timers_in_turn():
    stack = tools.TimerStack()
    stack.push()
    work(1)
    stack.pop()
    stack.push()
    work(2)
    stack.pop()


@case("2? 6?")
def stack_of_timers_nested():
    timers = tools.TimerStack()
    timers.push()
    work(1)
    timers.push()
    work(2)
    timers.pop()
    work(4)
    timers.pop()


@case("3 6")
def accumulators():
    a, b = tools.Accumulator(), tools.Accumulator()
    a.resume()
    work(1)
    b.resume()
    work(2)
    a.pause()
    work(4)
    b.pause()


@case("1 1")
def average_meter():
    batch_time = tools.AverageMeter()
    end = time.time()
    for _ in range(2):
        work(1)
        batch_time.update(time.time() - end)
        end = time.time()


@case("1 1")
def callbacks():
    class StepTimer:
        def on_step_begin(self):
            self.step_began = time.time()

        def on_step_end(self):
            keep(time.time() - self.step_began)

    hooks = [StepTimer()]
    for _ in range(2):
        for hook in hooks:
            hook.on_step_begin()
        work(1)
        for hook in hooks:
            hook.on_step_end()
        work(8)


@case("1 1")
def logging_generator():
    def log_every(items):
        end = time.time()
        for item in items:
            yield item
            keep(time.time() - end)
            end = time.time()

    for _ in log_every(range(2)):
        work(1)


@case("2?+")
def concurrent_tasks():
    async def serve():
        start = time.time()
        await asyncio.sleep(0)
        work(1)
        keep(time.time() - start)

    async def main():
        await asyncio.gather(serve(), serve())

    asyncio.run(main())


@case("3 6")
def timers_looked_up_by_name():
    known = {"forward": Stopwatch(), "backward": Stopwatch()}
    timers = known.get
    work(8)
    timers("forward").restart()
    work(1)
    timers("backward").restart()
    work(2)
    keep(timers("forward").read())
    work(4)
    keep(timers("backward").read())


@case("2 7")
def generator_around_named_sections():
    sections = tools.Sections()

    @contextlib.contextmanager
    def profile(name):
        sections.enter(name)
        try:
            yield
        finally:
            sections.leave(name)

    with profile("outer"):
        work(1)
        with profile("inner"):
            work(2)
        work(4)


@case("1")
def generator_that_yields_its_reader():
    @contextlib.contextmanager
    def measured():
        start = end = time.perf_counter()
        yield lambda: end - start
        end = time.perf_counter()

    with measured() as seconds:
        work(1)
    work(8)
    keep(seconds())


@case("1 6")
def named_marks():
    marks = {}

    def mark(name):
        marks[name] = time.time()

    mark("start")
    work(1)
    mark("loaded")
    work(2)
    mark("unused")
    work(4)
    mark("done")
    keep(marks["loaded"] - marks["start"], marks["done"] - marks["loaded"])


@shared_case
def labelled_blocks():
    with section("forward"):
        work(1)
    with section(name="metrics"):
        work(2)


@shared_case
def labelled_calls():
    def benchmark(name, launches):
        start = time.time()
        work(launches)
        keep(name, time.time() - start)

    benchmark("naive", 1)
    benchmark("tiled", 2)


@case("1:encode 2:decode")
def labelled_by_the_decorated_function():
    @timed
    def encode():
        work(1)

    @timed
    def decode():
        work(2)

    encode()
    decode()


@shared_case
def labelled_inside_a_named_run():
    def run_model(name):
        first = Stopwatch()
        work(1)
        keep(name, first.read())
        with section("second"):
            work(2)

    run_model("model")


@case("1:forward 2:metrics 4:watch")
def labelled_by_a_collection_of_timers():
    class Timers:
        @contextlib.contextmanager
        def __call__(self, name):
            start = time.perf_counter()
            yield
            keep(name, time.perf_counter() - start)

    timers, watch = Timers(), Timer()
    with timers("forward"):
        work(1)
    with timers("metrics"), contextlib.nullcontext():
        work(2)
    with watch:
        work(4)
