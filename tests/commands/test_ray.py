"""A real Ray cluster on this machine: a head that does no work, and two worker nodes."""

import os

import pytest
from handmade import write_facts, write_stories

import coherence
from coherence.run import inputs, ray_data

# Read when Ray is imported. It keeps every node on loopback.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
cluster_utils = pytest.importorskip("ray.cluster_utils", reason="the `ray` extra is not installed")


@pytest.fixture
def cluster():
    # Ray otherwise takes half a minute to decide that a node is dead.
    impatient = {
        "health_check_initial_delay_ms": 0,
        "health_check_period_ms": 1000,
        "health_check_failure_threshold": 3,
        "worker_niceness": 0,
    }
    node = {"object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    made = cluster_utils.Cluster(
        initialize_head=True,
        head_node_args=node | {"num_cpus": 0, "include_dashboard": False, "_system_config": impatient},
    )
    yield made, [made.add_node(num_cpus=1, **node) for _ in range(2)]
    made.shutdown()


@pytest.mark.skipif(os.name != "posix", reason="Ray runs several nodes on one machine only on POSIX")
def test_a_cluster_that_loses_a_worker_gives_the_local_rows(database, cluster, tmp_path, monkeypatch):
    ray_cluster, workers = cluster
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("boat", "is in", "harbour")))
    path = write_stories(tmp_path / "s.jsonl", 600)
    monkeypatch.setattr(inputs, "_CHUNK_DOCUMENTS", 10)
    rows = []
    for row in coherence.iter_scores(path, method="reachability", ray=ray_cluster.address):
        rows.append(row)
        if len(rows) == 100:
            assert coherence.corpus_list()[0].documents < 600
            ray_cluster.remove_node(workers[0], allow_graceful=False)
    assert rows == coherence.score(path, method="reachability", store=False, jobs=1)
    parts = coherence.query(
        "MATCH (d:Document) RETURN [COUNT { (d)-[:HAS_SENTENCE]->() }, COUNT { (d)-[:SCORED]->() }] AS parts"
    )
    assert [row["parts"] for row in parts] == [[6, 1]] * 600


def test_a_remote_cluster_cannot_use_the_managed_database():
    # An address reserved for documentation. The check only compares it with this machine's own.
    with pytest.raises(coherence.UsageError, match="Set NEO4J_URI"):
        ray_data.check("192.0.2.1:6379", database=True)
    ray_data.check("127.0.0.1:6379", database=True)
