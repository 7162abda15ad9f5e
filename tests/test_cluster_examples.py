"""The examples in docs/scaling.md, run against stand-ins. Neither Ray nor Spark is started."""

import os
import sys
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pytest

from benchmarks import cluster
from claimbert import ClaimDetector

START_RAY, WITH_RAY, WITH_SPARK = cluster.examples()
POSTS = {"id": [2**60 + 1, None, 2**60 + 3], "text": ["Rents doubled last year.", "Hello!", None]}


@pytest.fixture
def ray(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "ray", stand_in := mock.Mock())
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with mock.patch.dict(os.environ):
        yield stand_in


def assert_predicted(table):
    expected = ClaimDetector.load("ready-tiny", precision="fp32").predict_rows(POSTS["text"])
    added = {name: [row[name] for row in expected] for name in ("prediction", "p_claim")}
    assert table.to_pydict() == POSTS | added
    assert table.schema.types == [pa.int64(), pa.string(), pa.string(), pa.float64()]


def test_ray_starts_with_what_keeps_it_from_probing_metadata_addresses(ray):
    seen, home = {}, Path.home()
    ray.init.side_effect = lambda *_, **__: seen.update(os.environ)
    with cluster.ray_cluster(START_RAY):
        assert Path.home() == home
        assert seen["HOME"] == seen["USERPROFILE"] != str(home)
        # Ray's own processes read it a while after `ray.init` has returned.
        assert Path(seen["HOME"], "ray_bootstrap_config.yaml").read_text() == "{}"
    assert seen["RAY_USAGE_STATS_ENABLED"] == seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert START_RAY.index("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") < START_RAY.index("import ray")
    assert ray.init.call_args.kwargs["resources"] == {"TPU": 0}
    assert "ray.init" not in WITH_RAY


def test_rays_function_keeps_ids_exact(ray, tiny_folder):
    with cluster.ray_cluster(START_RAY) as names:
        exec(WITH_RAY, names)
    call = names["posts"].map_batches.call_args
    assert_predicted(call.args[0](pa.table(POSTS), *call.kwargs["fn_args"]))


def test_sparks_function_keeps_ids_exact_beside_a_null(tiny_folder):
    spark = mock.Mock()
    spark.sparkContext.broadcast = lambda value: mock.Mock(value=value)
    exec(WITH_SPARK, names := {"spark": spark})
    predict, _ = names["posts"].mapInArrow.call_args.args
    whole = pa.record_batch(POSTS)
    batches = predict(iter([whole.slice(0, 2), whole.slice(2, 0), whole.slice(2)]))
    assert_predicted(pa.Table.from_batches(batches))
