import joblib
import numpy as np
import pytest

import m21compose as mc


def test_a_dask_cluster_gives_the_same_results(chorales, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    pieces, files = chorales[:25], [piece.origin.path for piece in chorales[:120]]

    def work():
        reports = mc.trace_all(chorales[25:29], pieces)
        return (
            [piece.checksum for piece in mc.load_corpus(files)],
            mc.similarity_matrix(pieces),
            list(map(str, reports)),
        )

    here = work()
    monkeypatch.setenv("M21COMPOSE_CACHE", str(tmp_path))
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**settings) as cluster,
        distributed.Client(cluster),
        distributed.get_task_stream() as tasks,
        joblib.parallel_config("dask"),
    ):
        there = work()
    assert {"_read", "_each"} <= {
        name for task in tasks.data for name in ("_read", "_each") if name in str(task["key"])
    }
    assert (here[0], here[2]) == (there[0], there[2])
    assert np.array_equal(here[1], there[1])
