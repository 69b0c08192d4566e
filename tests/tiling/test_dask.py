import sys
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array
import numpy as np
import pytest
import xarray as xr
from dask.callbacks import Callback
from distributed import Client, wait
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from tests import made
from xsmooth import open_field
from xsmooth.compute.threads import one_blas_thread

TILE = {"time": 15, "lat": 20, "lon": 22}


@pytest.fixture(scope="module")
def rough():
    return made.turbulent()


@pytest.fixture(scope="module")
def patchy(rough):
    return made.cloudy(rough)


@pytest.fixture(scope="module")
def tiled(patchy):
    return patchy.smooth_tucker.fill(tile=TILE)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_tiles_are_nearly_as_good_as_a_whole_solve(rough, patchy, tiled):
    whole = patchy.smooth_tucker.fill()
    assert made.rmse(tiled, rough) < 1.15 * made.rmse(whole, rough)
    assert not np.allclose(tiled, whole, atol=1e-3)


def test_tiles_wrap_around_the_globe_with_no_seam():
    truth = made.globe(step=5)
    gappy = made.cloudy(truth).where(
        (truth.lon > 10) & (truth.lon < 345) | (truth.time.dt.day % 2 == 0)
    )
    error = gappy.smooth_tucker.fit(tile={"lon": 24}).to_dataarray() - truth
    assert abs(error).max() < 0.15
    assert abs(error.isel(lon=0) - error.isel(lon=-1)).max() < 0.05


def test_a_gap_wider_than_a_tile_is_filled_from_the_coarse_fit():
    truth = made.sampled(
        made.planet, made.grid(6, np.linspace(-40, 40, 110), np.linspace(0, 80, 110))
    )
    hole = (abs(truth.lat) < 22) & (abs(truth.lon - 40) < 22)
    fill = truth.where(~hole).smooth_tucker.fill
    tiled, whole = (
        np.mean([made.rmse(fill(mask=True, tile=t, seed=seed), truth, hole) for seed in range(4)])
        for t in (16, None)
    )
    assert tiled < 1.2 * whole < 0.2 * truth.std()


@settings(max_examples=4)
@given(st.tuples(st.integers(1, 30), st.integers(9, 40), st.integers(9, 44)))
def test_any_chunks_give_the_same_answer_in_those_chunks(patchy, tiled, sizes):
    chunked = patchy.chunk(dict(zip(patchy.dims, sizes, strict=True)))
    filled = chunked.smooth_tucker.fill(tile=TILE)
    assert filled.chunks == chunked.chunks
    made.assert_same(filled.compute(), tiled)


@pytest.mark.parametrize(
    "config",
    [
        {"scheduler": "synchronous"},
        {"scheduler": "threads", "num_workers": 3},
        {"scheduler": "processes"},
    ],
)
def test_local_schedulers_give_the_same_answer(patchy, tiled, config):
    with dask.config.set(config):
        made.assert_same(patchy.chunk(time=4).smooth_tucker.fill(tile=TILE).compute(), tiled)


def test_a_cluster_streams_from_netcdf_files_to_zarr_and_netcdf(patchy, tiled, cluster, tmp_path):
    for start in (0, 10, 20):
        patchy[start : start + 10].to_netcdf(tmp_path / f"part{start:02}.nc")
    with xr.open_mfdataset(str(tmp_path / "part*.nc")) as files:
        filled = files.anomaly.smooth_tucker.fill(tile=TILE)
        filled.to_zarr(tmp_path / "filled.zarr", consolidated=False)
        filled.to_netcdf(tmp_path / "filled.nc")
    made.assert_same(
        xr.open_zarr(tmp_path / "filled.zarr", consolidated=False).anomaly.compute(), tiled
    )
    made.assert_same(xr.load_dataarray(tmp_path / "filled.nc"), tiled)


def test_losing_a_worker_changes_nothing(patchy, tiled):
    def holds_a_tile(dask_worker):
        return bool(made.solves(list(dask_worker.data)))

    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        filled = patchy.chunk(time=4).smooth_tucker.fill(tile=TILE).persist()
        deadline, holders = time.monotonic() + 60, []
        while not holders and time.monotonic() < deadline:
            holders = [worker for worker, holds in client.run(holds_a_tile).items() if holds]
        client.restart_workers(holders[:1])
        wait(filled)
        assert holders
        made.assert_same(filled.compute(), tiled)


@pytest.mark.parametrize("method", ["fill", "fit", "reconstruct"])
def test_one_compute_at_the_call_and_none_after_it(patchy, method):
    with made.watching() as computes:
        result = getattr(patchy.chunk(time=1).smooth_tucker, method)(
            tile=TILE, max_gap={"time": "3D"}
        )
        repr(result)
    assert len(computes) == 1
    assert not made.solves(computes[0])


def test_the_graph_has_a_few_tasks_for_each_tile_and_chunk(patchy):
    sizes = {}
    for tile in (20, 10):
        keys = list(patchy.chunk(time=10).smooth_tucker.fill(tile=tile).data.__dask_graph__())
        sizes[tile] = len(keys) / len(made.solves(keys))
    assert sizes[10] < min(sizes[20], 15)


def test_a_region_computes_only_its_own_tiles():
    gappy = made.cloudy(made.turbulent((10, 90, 90)))
    corner = {"time": slice(0, 3), "lat": slice(0, 5), "lon": slice(0, 5)}
    in_boxes, in_scenes = gappy.chunk(lat=10, lon=10), gappy.chunk(time=1)
    results = (
        in_boxes.smooth_tucker.fill(tile=30).isel(corner),
        in_scenes.smooth_tucker.fit(tile=30).fill(in_scenes.isel(corner)),
    )
    with made.watching() as computes:
        made.assert_same(*(result.compute() for result in results))
    assert [len(made.solves(keys)) for keys in computes] == [1, 1]


def test_tiles_of_land_read_no_data(patchy):
    coast = patchy.where(patchy.lon < 2).chunk(time=10)
    graph = dict(coast.smooth_tucker.fill(tile={"lon": 10}).data.__dask_graph__())
    reads = [
        any(key[0].startswith("regroup") for key in graph[tile].dependencies)
        for tile in made.solves(graph)
    ]
    assert reads[0]
    assert not reads[-1]


def test_a_persisted_field_is_fitted_once(patchy, tiled):
    with made.watching() as computes:
        field = patchy.chunk(time=5).smooth_tucker.fit(tile=TILE).persist()
        made.assert_same(field.fill(patchy).compute(), tiled)
        field.standard_error.interp(lat=3.3).compute()
    assert [len(made.solves(keys)) for keys in computes] == [0, 8, 0, 0]
    assert field.compute().to_dataarray().chunks is None


def test_dimensions_outside_dims_are_fitted_one_by_one(gappy):
    members = xr.concat([gappy, made.cloudy(gappy**2, seed=3)], "member")
    filled = members.smooth_tucker.fill(dims=gappy.dims, tile={"lon": 14})
    for member in range(2):
        made.assert_same(filled[member], members[member].smooth_tucker.fill(tile={"lon": 14}))


def test_blas_is_held_to_one_thread_until_the_last_solve_ends(patchy):
    with threadpool_limits(2):
        before = blas_threads()
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert 1 in blas_threads()
        second.__exit__(None, None, None)
        patchy.smooth_tucker.fill(tile=TILE)
        assert blas_threads() == before


@pytest.mark.parametrize(
    "options", [{"spectrum": "flat"}, {"n_basis": 20}, {"basis": "cosine"}, {"tile": 10**5}]
)
def test_a_solve_too_large_for_memory_is_refused_before_any_work(options):
    huge = xr.DataArray(
        dask.array.zeros((36500, 3600, 7200), chunks=(100, -1, -1)), dims=("time", "y", "x")
    )
    with made.watching() as computes, pytest.raises(MemoryError, match=r"TiB.*tile="):
        huge.smooth_tucker.fill(**options)
    assert not computes


def test_progress_shows_when_asked_or_in_a_terminal_and_is_silent_otherwise(
    gappy, capsys, monkeypatch
):
    monkeypatch.setattr("xsmooth.compute.progress.PATIENCE", 0)
    gappy.smooth_tucker.fill()
    assert capsys.readouterr() == ("", "")
    gappy.smooth_tucker.fill(progress=True)
    assert "100%" in capsys.readouterr().err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    gappy.smooth_tucker.fill()
    assert "100%" in capsys.readouterr().err
    gappy.smooth_tucker.fill(progress=False)
    assert capsys.readouterr() == ("", "")


def test_bars_in_several_threads_leave_no_callback_and_spare_the_callers_own(gappy, capsys):
    def fill(_):
        return gappy[:6, :8, :8].smooth_tucker.fill(mask=True, progress=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fill, range(40)))
    assert not Callback.active
    active = []
    with Callback(pretask=lambda *_: active.append(len(Callback.active))):
        fill(0)
    assert set(active) == {1}
    assert "100%" in capsys.readouterr().err


def test_progress_can_be_asked_for_on_a_cluster(gappy, cluster, tmp_path):
    field = gappy.chunk(time=5).smooth_tucker.fit(progress=True).persist()
    field.to_netcdf(tmp_path / "field.nc")
    made.assert_same(
        open_field(tmp_path / "field.nc").to_dataarray(), field.compute().to_dataarray()
    )


def test_the_coarse_fit_holds_the_bounds(patchy):
    lazy = patchy.chunk().smooth_tucker.fill(tile=TILE, bounds=(-1, 1))
    tasks = dict(lazy.data.__dask_graph__()).items()
    (coarse,) = (task() for key, task in tasks if key[0].startswith("coarse"))
    assert abs(coarse.arrays["values"]).max() < 1.3 < abs(patchy).max() / 2


def test_an_empty_chunk_changes_nothing(gappy):
    filled = gappy.chunk(time=(10, 0, 10)).smooth_tucker.fill()
    made.assert_same(filled.compute(), gappy.smooth_tucker.fill())
