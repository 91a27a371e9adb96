"""A forked worker that runs 51 kernels and ends at once, without running exit handlers."""

import multiprocessing

import torch


def work():
    values = torch.ones(1 << 20, device="cuda")
    for _ in range(50):
        values += 1


worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
worker.join()
raise SystemExit(worker.exitcode)
