"""A fit on Dask partitions equals the fit in memory."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from simulated import SINGLE_LEVEL, model, survey

import cutpoints as cp
from cutpoints.data.partitions import connected, read_folder
from cutpoints.fitting.partitions import passes, subsample

dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(autouse=True)
def small_subsample(monkeypatch):
    monkeypatch.setattr(subsample, "_SAMPLED_ROWS", 200)


@pytest.fixture(scope="module")
def data():
    # Sorted, so that no partition has every level, and the first has no usable row.
    frame = survey(3_000).sort_values(["country", "sex", "answer"], ignore_index=True)
    frame = pd.concat([frame[:1_100].assign(x=np.nan), frame], ignore_index=True)
    frame.loc[frame.index % 17 == 0, "age"] = np.nan
    return frame


def assert_same(on_disk, in_memory):
    assert on_disk.nobs == in_memory.nobs
    assert on_disk.loglik == pytest.approx(in_memory.loglik, abs=1e-8)
    pd.testing.assert_series_equal(on_disk.params, in_memory.params, rtol=0, atol=1e-8)
    pd.testing.assert_series_equal(on_disk.se, in_memory.se, rtol=1e-6)


@pytest.mark.parametrize("kind", [kind for kind in SINGLE_LEVEL if kind != "ranges"])
def test_every_model(kind, data):
    on_disk, in_memory = model(kind, dd.from_pandas(data, 4)).fit(), model(kind, data).fit()
    assert_same(on_disk, in_memory)
    assert (
        str(on_disk).split("Answers")[1].split("Missing")[0]
        == str(in_memory).split("Answers")[1].split("Missing")[0]
    )
    pd.testing.assert_frame_equal(
        pickle.loads(pickle.dumps(on_disk)).predict(data.tail()), in_memory.predict(data.tail())
    )


@pytest.mark.parametrize(
    ("formula", "options", "robust"),
    [
        ("answer ~ center(age) + bs(x, df=4) + C(rater)", {}, False),
        ("answer ~ scale(age) * sex + poly(x, 2)", {"counts": "people"}, True),
        ("answer ~ age + x", {"weights": "weight"}, False),
    ],
)
def test_transforms_weights_and_robust_errors(formula, options, robust, data):
    tables = (dd.from_pandas(data, 4), data)
    assert_same(*(cp.Ordinal(formula, table, **options).fit(robust=robust) for table in tables))


def test_a_column_that_differs_only_outside_the_subsample_is_kept(data):
    frame = data.assign(near=data["x"], twice=2 * data["x"])
    frame.loc[[1_500, 1_800, 2_500], "near"] += 0.5
    with pytest.warns(cp.CutpointsWarning, match="Dropped 'twice' from"):
        fits = [
            cp.Ordinal("answer ~ x + near + twice", table).fit()
            for table in (dd.from_pandas(frame, 4), frame)
        ]
    assert_same(*fits)


def test_what_cannot_run_says_so(data):
    table = dd.from_pandas(data, 4)
    plain = cp.Ordinal("answer ~ x", table)
    separated = dd.from_pandas(
        data.assign(rare=1.0 * (data["answer"] == 4) * (data.index % 9 == 0)), 4
    )
    for attempt in (
        plain.sample,
        plain.fit().predict,
        plain.fit().marginal_effects,
        plain.fit().brant,
        lambda: plain.fit(bias_reduction=True),
        lambda: cp.Ordinal("answer ~ x + (1 | school)", table),
        lambda: cp.Ordinal("answer ~ x", table, cluster="school"),
        lambda: cp.Ordinal("answer ~ x + rare", separated).fit(),
    ):
        with pytest.raises(cp.CutpointsError, match="partitions"):
            attempt()


def test_two_workers_agree_when_one_is_stopped(data, tmp_path, monkeypatch):
    distributed, psutil = map(pytest.importorskip, ("distributed", "psutil"))
    dd.from_pandas(data, 6).to_parquet(tmp_path / "survey")
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    alive, run_pass = [], passes.each_partition
    worker = psutil.Process(cluster.workers[0].pid)

    def stop_a_worker_in_the_second_pass(*arguments):
        if len(alive) == 2:
            psutil.wait_procs([worker], timeout=30)
        alive.append(worker.is_running())
        if len(alive) == 2:
            threading.Timer(0.02, worker.kill).start()
        return run_pass(*arguments)

    monkeypatch.setattr(passes, "each_partition", stop_a_worker_in_the_second_pass)
    with cluster, connected(cluster.scheduler_address):
        fit = model("chopit", read_folder(tmp_path / "survey")).fit()
    assert alive[:3] == [True, True, False]
    assert_same(fit, model("chopit", data).fit())
