"""A SIMULATION of the full cross: real workers on loopback, whose tasks sleep for their measured time."""

import asyncio
import gc
import heapq
import multiprocessing
import pickle
import shutil
import time
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import dask
import numpy as np
import psutil
from distributed import Client, Worker

import fhcr_dask
from bench import sleepers
from bench.measure import fresh, row, swiss
from fhcr_dask.backtest.protocol import Backtest, Setting
from fhcr_dask.backtest.trials import run_trials
from fhcr_dask.core.method import Training
from fhcr_dask.grid.expand import read_grid
from fhcr_dask.runner.backlog import Backlog
from fhcr_dask.runner.cluster import SETTINGS
from fhcr_dask.runner.plan import FitTask
from fhcr_dask.runner.submission import Submission
from fhcr_dask.sources.synthetic import synthetic_country
from fhcr_dask.store.storage import Storage
from tests.building import SCALED, build
from tests.cluster.processes import Processes
from tests.command import ROOT

CROSS = read_grid(ROOT / "jobs/full-cross.toml")


def measured(folder):
    swiss(folder)
    small, names = synthetic_country(60), ("WeightedVec", "BayesD+Links", SCALED[0])
    kernels = {name: (build(name), [1]) for name in names}  # compiled before anything is timed
    run_trials(Backtest(small, Setting()), lambda n: Training(small.select(slice(n))), kernels, [1])
    submission = Submission(CROSS, Storage(folder))
    costs = sleepers.measure(submission.study, submission.plan("", 64), submission.storage)
    submission.storage.write(sleepers.COSTS, pickle.dumps(costs))
    return costs


def _serve(address, location):
    async def serve():
        options = {"nthreads": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
        async with Worker(address, silence_logs=50, **options) as worker:
            await worker.finished()

    sleepers.warm_up(location)
    gc.freeze()  # a collection would copy every page that the workers share
    with dask.config.set(SETTINGS):
        asyncio.run(serve())


@contextmanager
def cluster(workers, folder):
    """Forked, as two cores would take a minute to import everything 64 times."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with Processes(folder / "processes") as processes:
        scheduler = processes.scheduler()
        arguments = scheduler.address, Storage(folder).location
        started = [context.Process(target=_serve, args=arguments, daemon=True) for _ in range(workers)]
        try:
            for process in started:
                process.start()
            with Client(scheduler.address) as client:
                client.wait_for_workers(workers, 300)
                yield client, psutil.Process(scheduler.pid)
        finally:
            for process in started:
                process.kill()


def replayed(plan, costs):
    """The plan's seconds on workers that lose no time between steps."""
    backlog, queue, running, now = Backlog(plan), [], [], 0.0
    while True:
        queue += backlog.ready()
        queue += backlog.partly_ready(plan.workers - len(queue) - len(running))
        queue.sort(key=lambda ranked: -ranked[0])
        while queue and len(running) < plan.workers:
            step = queue.pop()[1]
            heapq.heappush(running, (now + costs.of(step), id(step), step))
        if not running:
            return now
        now, _, step = heapq.heappop(running)
        backlog.finish([step] if isinstance(step, FitTask) else [])


def planned(grid, workers, folder):
    for kind in ("scores", "runs"):
        shutil.rmtree(folder / kind, ignore_errors=True)
    return Submission(grid, Storage(folder)).plan("", workers)


def simulate(grid, workers, folder, costs, most=None):
    """Returns how much slower it is than its replay, and the scheduler's and client's CPU seconds a step."""
    plan, moments = planned(grid, workers, folder), []
    steps = [*plan.fits, *plan.tasks]
    work = sum(map(costs.of, planned(grid, 1, folder).tasks)) + sum(map(costs.of, plan.fits))
    with (
        cluster(workers, folder) as (client, scheduler),
        mock.patch.multiple("fhcr_dask.runner.worker", fit=sleepers.fit, score=sleepers.score),
        mock.patch("fhcr_dask.runner.remote.check_cluster", return_value=workers),
    ):

        def note(done, total):
            if done in (0, total):
                moments.append([time.perf_counter(), sum(scheduler.cpu_times()[:2]), time.process_time()])

        fhcr_dask.submit(grid, scheduler=client, workers=workers, storage=folder, progress=note)
        afterwards = time.perf_counter() - moments[-1][0]
        read = list(client.run(lambda: sum(sleepers.bytes_read.values())).values())
    seconds, *cpu = np.subtract(moments[-1], moments[0])
    detail = f"{seconds:.1f} s for {work:.0f} s of work in {len(steps):,} steps"
    row(
        f"{workers} workers: time / (work / workers)", seconds * workers / work, "x", most=most, detail=detail
    )
    row("  then the summary and report, on the client", afterwards, "s")
    row("  read from storage by a worker", np.mean(read) / 1e6, "MB", detail=f"at most {max(read) / 1e6:.0f}")
    row("  the scheduler's CPU time for a step", 1e3 * cpu[0] / len(steps), "ms")
    row("  the client's, for all steps and the reduction", cpu[1], "s")
    return seconds / replayed(plan, costs), np.array(cpu) / len(steps)


def with_trials(trials):
    """The cross with fewer trials in its first block."""
    (block, configurations), *others = CROSS.blocks
    return replace(CROSS, blocks=[(block.model_copy(update={"trials": trials}), configurations), *others])


def main():
    with fresh() as folder:
        costs = measured(folder)
        simulate(with_trials(6), 16, folder, costs)
        slowdown, cpu = simulate(CROSS, 64, folder, costs, most=1.25)
        plan = planned(CROSS, 256, folder)
        workers, busiest = slowdown * replayed(plan, costs), cpu.max() * (len(plan.fits) + len(plan.tasks))
        detail = f"the workers need {workers:.1f} s, and the client or scheduler at most {busiest:.1f} s"
        row("256 workers, PROJECTED", max(workers, busiest), "s", detail=detail)
