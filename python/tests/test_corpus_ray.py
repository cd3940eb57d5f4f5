"""The corpus runner on real Ray clusters and servers, all on loopback."""

import json
import os
import socket
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import anechoic
import pytest
from anechoic.corpus import _cluster, restore_corpus
from corpus_helpers import QUICK, assert_restored, counts, record, rows, shown_files, work_in_process

psutil = pytest.importorskip("psutil")

SECRET = "dummy-secret-0123"
FILES = 24
PATIENCE = 180


class Gate(ThreadingHTTPServer):
    """Serves a corpus, and holds back its second half until `opened`, so that a run is caught midway."""

    def __init__(self, folder):
        self.opened, self.waiting = threading.Event(), threading.Semaphore(0)
        gate = self

        class Handler(SimpleHTTPRequestHandler):
            def do_GET(self):
                if self.path[1:3].isdigit() and int(self.path[1:3]) >= FILES // 2 and not gate.opened.is_set():
                    gate.waiting.release()
                    gate.opened.wait()
                super().do_GET()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), lambda *request: Handler(*request, directory=folder))
        self.folder = folder
        names = [record(folder / f"{index:02}.wav", index).name for index in range(FILES)]
        self.manifest = folder / "list.csv"
        self.manifest.write_text("\n".join(["path", *map(self.url, names)]))

    def url(self, name):
        return f"http://me:{SECRET}@127.0.0.1:{self.server_port}/{name}?token={SECRET}"

    def handle_error(self, *_):
        """A killed client hangs up."""

    def assert_all_done(self, summary, tmp_path):
        listed = rows(summary)
        assert [row["error"] for row in listed] == [None] * FILES
        assert len({row["output"] for row in listed}) == FILES
        assert len(shown_files(tmp_path / "out")) == FILES + 1 and not os.listdir(tmp_path / "out/.anechoic/work")
        for row in listed:
            assert_restored(self.folder / Path(row["file"]).name, row["output"], tmp_path, **QUICK)
        assert_no_secret(tmp_path / "out")


@pytest.fixture
def gate(tmp_path):
    with Gate(tmp_path / "in") as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.opened.set()
        server.shutdown()


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def assert_no_secret(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    assert files and not [path for path in files if SECRET.encode() in path.read_bytes()]


def test_the_default_cluster_stays_on_loopback_and_a_killed_driver_resumes(gate, tmp_path, monkeypatch):
    command = [sys.executable, "-m", "anechoic.corpus", gate.url("list.csv"), "-o", tmp_path / "out"]
    with tempfile.TemporaryDirectory() as logs:  # pytest's folders are too long for Ray's sockets
        driver = psutil.Popen(
            [*command, "-m", "wiener", "--threads", "1"],
            env=os.environ | {"RAY_TMPDIR": logs, "RAY_AUTH_TOKEN": "dummy"},
        )
        try:
            assert gate.waiting.acquire(timeout=PATIENCE)
            processes = [driver, *driver.children(recursive=True)]
            sockets = [own for process in processes for own in process.net_connections()]
            commands = " ".join(word for process in processes for word in process.cmdline())
            agents = [process for process in processes if "Agent" in process.name()]
        finally:
            driver.kill()
        kill(agents)  # The rest end with the driver, but these would take a minute to notice.
        assert not psutil.wait_procs(processes, timeout=PATIENCE)[1]
        assert {own.laddr.ip for own in sockets} <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        assert "raylet" in commands and "dashboard.py" not in commands
        assert_no_secret(logs)

    finished = len(shown_files(tmp_path / "out"))
    assert 0 < finished < FILES
    gate.opened.set()
    work_in_process(monkeypatch)
    summary = restore_corpus(gate.url("list.csv"), tmp_path / "out", **QUICK)
    assert counts(summary) == (FILES - finished, finished, 0)
    gate.assert_all_done(summary, tmp_path)


def test_an_address_where_nothing_listens_is_refused_at_once(tmp_path):
    record(tmp_path / "in/a.wav")
    with socket.socket() as deaf, pytest.raises(anechoic.Error, match="cannot join the Ray cluster"):
        deaf.bind(("127.0.0.1", 0))
        restore_corpus(tmp_path / "in", tmp_path / "out", address="{}:{}".format(*deaf.getsockname()))


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "resources": {"TPU": 0}}
    notice_death = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
    with tempfile.TemporaryDirectory() as logs, patch.dict(os.environ, RAY_TMPDIR=logs), _cluster.loopback_only():
        cluster = Cluster(enable_token_auth=False)
        try:
            cluster.add_node(**node, include_dashboard=False, _system_config=notice_death)
            cluster.add_node(**node)
            yield cluster
        finally:
            cluster.shutdown()
        assert_no_secret(logs)


def test_a_worker_node_is_killed_midway(cluster, gate, tmp_path):
    def kill_once_both_nodes_are_busy():
        try:
            assert gate.waiting.acquire(timeout=PATIENCE) and gate.waiting.acquire(timeout=PATIENCE)
            (worker,) = cluster.worker_nodes
            raylet = worker.all_processes["raylet"][0].process
            kill(psutil.Process(raylet.pid).children(recursive=True))
            cluster.remove_node(worker, allow_graceful=False)
        finally:
            gate.opened.set()

    with ThreadPoolExecutor() as pool:
        killer = pool.submit(kill_once_both_nodes_are_busy)
        summary = restore_corpus(gate.manifest, tmp_path / "out", address=cluster.address, **QUICK)
        killer.result()
    assert summary.restored + summary.skipped == FILES
    gate.assert_all_done(summary, tmp_path)


def test_an_item_that_keeps_killing_its_worker_is_lost_alone(cluster, monkeypatch):
    monkeypatch.setattr(_cluster, "_ATTEMPTS", 1)
    with _cluster.connected(cluster.address, None):
        done = list(_cluster.spread(lambda items: [os._exit(1) if item == 1 else -item for item in items], range(12)))
    assert sorted(done) == [(item, -item) for item in range(12) if item != 1]


@pytest.fixture
def s3():
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = {"key": "dummy", "secret": SECRET, "endpoint_url": "http://{}:{}".format(*server.get_host_and_port())}
    yield pytest.importorskip("s3fs").S3FileSystem(**options), options
    server.stop()


def test_object_storage_in_and_out(cluster, s3, tmp_path, monkeypatch):
    store, options = s3
    store.mkdir("bucket")
    names = ["a [1].wav", "deep/b.flac"]
    for seed, name in enumerate(names):
        store.put_file(record(tmp_path / name, seed), f"bucket/in/{name}")
    store.pipe_file("bucket/in/bad.wav", b"not audio")
    places = {"input": "s3://bucket/in", "output": "s3://bucket/in/clean/", "storage_options": options}
    summary = restore_corpus(**places, address=cluster.address, **QUICK)
    assert counts(summary) == (2, 0, 1)
    listed = [json.loads(line) for line in store.cat_file(summary.results).splitlines()]
    assert [row["output"] for row in listed] == [
        f"s3://bucket/in/clean/{names[0]}",
        None,
        f"s3://bucket/in/clean/{names[1]}",
    ]
    for name in names:
        store.get_file(f"bucket/in/clean/{name}", copy := tmp_path / f"copy{Path(name).suffix}")
        assert_restored(tmp_path / name, copy, tmp_path, **QUICK)

    work_in_process(monkeypatch)
    store.put_file(record(tmp_path / names[0], seed=5), f"bucket/in/{names[0]}")
    store.pipe_file("bucket/list.csv", b"path\nin/a [1].wav\nin/deep/b.flac\n")
    assert counts(restore_corpus(**places, **QUICK)) == (1, 1, 1)
    assert counts(
        restore_corpus("s3://bucket/list.csv", tmp_path / "out", storage_options={"s3": options}, **QUICK)
    ) == (2, 0, 0)
    assert not [path for path in store.find("bucket/in/clean") if SECRET.encode() in store.cat_file(path)]
    with pytest.raises(anechoic.Error) as refusal:
        restore_corpus(f"s3://dummy:{SECRET}@bucket/in", tmp_path / "out", storage_options=options)
    assert SECRET not in str(refusal.value)
