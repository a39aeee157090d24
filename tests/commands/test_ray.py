"""A real Ray cluster on this machine: a head that does no work, and two worker nodes."""

import logging
import os
import signal
import socket
import warnings
from pathlib import Path

import pytest
from handmade import story, write_facts, write_stories

import coherence
from coherence.scoring import inputs, ray_backend

# Read when Ray is imported. It keeps every node on loopback.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_ENABLE_UV_RUN_RUNTIME_ENV"] = os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
cluster_utils = pytest.importorskip("ray.cluster_utils", reason="the `ray` extra is not installed")
pytest.importorskip("ray.data")  # It sets its logger's level as it is imported.


def settings():
    levels = [logging.getLogger(name).level for name in ("ray", "ray.data")]
    return levels, signal.getsignal(signal.SIGTERM), os.environ.get("PYTHONBREAKPOINT")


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
    # Ray takes our word for the GPUs.
    yield made, [made.add_node(num_cpus=1, num_gpus=1, **node) for _ in range(2)]
    made.shutdown()


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="Ray runs several nodes on one machine only on POSIX")
def test_a_cluster_that_loses_a_worker_gives_the_local_rows(database, cluster, tmp_path, monkeypatch, capsys):
    ray_cluster, workers = cluster
    coherence.ingest_kb(write_facts(tmp_path / "f.tsv", ("boat", "is in", "harbour")))
    path = write_stories(tmp_path / "s.jsonl", 150)
    monkeypatch.setattr(inputs, "_BATCH_DOCUMENTS", 5)
    rows, before = [], settings()
    capsys.readouterr()
    for row in coherence.iter_scores(path, method="reachability", ray=ray_cluster.address):
        rows.append(row)
        if len(rows) == 15:
            assert coherence.corpus_list()[0].documents < 150
            ray_cluster.remove_node(workers[0], allow_graceful=False)
    assert settings() == before and "ray_remote_args" not in str(warnings.filters)
    assert "(raylet)" not in capsys.readouterr().out
    assert rows == coherence.score(path, method="reachability", store=False, jobs=1)
    parts = coherence.query(
        "MATCH (d:Document) RETURN [COUNT { (d)-[:HAS_SENTENCE]->() }, COUNT { (d)-[:SCORED]->() }] AS parts"
    )
    assert [row["parts"] for row in parts] == [[6, 1]] * 150
    logs = Path(ray_cluster.head_node.get_logs_dir_path()).rglob("*")
    password = database.connection.password.encode()
    assert [log for log in logs if log.is_file() and password in log.read_bytes()] == []

    # The same cluster serves, since one takes long to start. It keeps to float32, whatever the driver's processor.
    texts = {f"t{i}": story(i) for i in range(4)}
    monkeypatch.setenv("COHERENCE_PRECISION", "auto")
    rows = coherence.score(texts=texts, jobs=1, ray=ray_cluster.address)
    monkeypatch.setenv("COHERENCE_PRECISION", "float32")
    assert rows == coherence.score(texts=texts, store=False, jobs=1)
    assert sum(corpus.documents for corpus in coherence.corpus_list()) == 154


def test_a_remote_cluster_cannot_use_the_managed_database():
    # An address reserved for documentation. The check only compares it with this machine's own.
    with pytest.raises(coherence.UsageError, match="Set NEO4J_URI"):
        ray_backend.check("192.0.2.1:6379", database=True)


def test_an_address_with_no_cluster_is_refused_at_once():
    with socket.socket() as head:
        head.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{head.getsockname()[1]}"
        with pytest.raises(coherence.CoherenceError, match=f"Nothing answers at {address}"):
            ray_backend.check(address, database=True)
        head.listen()
        ray_backend.check(address, database=True)


@pytest.mark.parametrize("address", ["head", "head:", ":6379", "head:99999"])
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(coherence.UsageError, match="HOST:PORT, auto or local"):
        ray_backend.check(address, database=False)


@pytest.mark.parametrize(
    ("nodes", "jobs", "per_gpu", "actors"),
    [
        ([{}, {"CPU": 4}, {"CPU": 2, "GPU": 1}], None, 0, (6, 6)),
        ([{"CPU": 4}], 9, 0, (4, 9)),
        ([{"CPU": 100}, {"CPU": 4, "GPU": 1}], None, 8, (4, 4)),
        ([{"CPU": 16, "GPU": 4}, {"CPU": 16, "GPU": 2}], None, 5, (26, 26)),
        ([{"CPU": 16, "GPU": 4}], 2, 5, (2, 2)),
    ],
)
def test_actors_fit_the_cores_and_the_gpus(nodes, jobs, per_gpu, actors):
    assert ray_backend._actors(nodes, jobs, per_gpu) == actors
