"""The ranks of a job on one time axis."""

import json

import pytest
from playwright.sync_api import expect
from reading import plain

# The ink on top at a point of a lane, whose width counts as 1.
INK_AT = """(lane, x) => {
  lane.scrollIntoView({block: 'center'});
  const box = lane.getBoundingClientRect();
  const top = document.elementFromPoint(box.left + x * box.width, box.top + box.height / 2);
  return top.matches('path') ? top.classList[1] : 'idle';
}"""


def write_job(folder, kernel, ranks=2, steps=4):
    """A step is 10 ms. Rank 1 computes for 7 ms and the others for 3, and `kernel` ends at 9."""
    for rank in range(ranks):
        compute = 7000 if rank == 1 else 3000
        events = []
        for step in range(steps):
            now = 1000 + rank * 7_654_321 + step * 10_000
            host = {"ph": "X", "pid": 100 + rank, "tid": 1, "ts": now}
            name = f"ProfilerStep#{step}"
            events.append(host | {"cat": "user_annotation", "name": name, "dur": 10_000})
            for name, start, end in (("gemm", 10, compute), (kernel, compute, 9000)):
                link = {"correlation": len(events), "device": 0, "stream": 7}
                call = {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "dur": 2, "args": link}
                work = {"cat": "kernel", "name": name, "ts": now + start, "dur": end - start}
                events += [host | call, host | work | {"pid": 0, "args": link}]
        trace = {"distributedInfo": {"rank": rank}, "traceEvents": events}
        (folder / f"{rank}.json").write_text(json.dumps(trace))
    return folder


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_lanes_show_who_waits_on_one_clock(scheme, gpudiag, open_page, tmp_path):
    output = gpudiag("analyze", write_job(tmp_path, "ncclDevKernel_AllReduce"))
    page = open_page(output, width=360, color_scheme=scheme)
    whole_run = page.locator(".rank-lanes").last
    assert whole_run.locator("> span").all_inner_texts() == ["rank 0", "rank 1"]
    lanes = whole_run.locator(".rank-lane").all()
    inks = [[lane.evaluate(INK_AT, ms / 39) for ms in (11.5, 15, 18, 19.5)] for lane in lanes]
    assert inks == [
        ["kernel", "problem", "communication", "idle"],
        ["kernel", "kernel", "communication", "idle"],
    ]
    colours = whole_run.locator("..").locator(".swatch")
    style = "all => all.map(swatch => getComputedStyle(swatch).backgroundColor)"
    assert len(set(colours.evaluate_all(style))) == 4
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("#devices .notice")).to_have_count(0)
    assert "12.0 ms 24.0 ms 16.0 ms" in plain(page.locator("#devices tr").nth(1).inner_text())


def test_page_says_when_clocks_could_not_be_aligned(gpudiag, open_page, tmp_path):
    page = open_page(gpudiag("analyze", write_job(tmp_path, "softmax")))
    expect(page.locator("#devices .notice")).to_contain_text("could not be aligned")
    expect(page.locator(".rank-lanes > span").first).to_have_text("rank 0 *")


def test_many_ranks_and_steps_stay_small(gpudiag, open_page, tmp_path):
    job = write_job(tmp_path, "ncclDevKernel_AllReduce", ranks=40, steps=300)
    page = open_page(gpudiag("analyze", job))
    expect(page.locator(".rank-lanes").last.locator(".rank-lane")).to_have_count(32)
    expect(page.locator("#devices")).to_contain_text("32 of 40 devices are drawn")
    assert len(page.locator("#devices").inner_html()) < 600_000
