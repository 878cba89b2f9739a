"""`nir_onnx.distributed` gives what a local run gives. Every cluster here listens on loopback."""

import http.client
import json
import logging
import os
import shutil
import signal
import sys
import tarfile

import psutil
import pytest
from distributed import Client, LocalCluster, Security

import nir_onnx
import nir_onnx.distributed
from nir_onnx import _tasks
from support import zoo
from support.processes import running, wait_until
from support.project import Program

nir_dask = Program(sys.executable)
COMMAND = ["-m", "nir_onnx.distributed"]


@pytest.fixture
def folder(root, tmp_path, monkeypatch):
    """The working folder, with a zoo and a list of instances."""
    for number in range(12):
        zoo.save(zoo.HEALTHY, tmp_path / f"zoo/healthy{number}/model.onnx", zoo.HEALTHY_DATA)
    zoo.save(zoo.INVALID, tmp_path / "zoo/-invalid.onnx")
    zoo.save(zoo.WARNED, tmp_path / "zoo/warned.onnx")
    with tarfile.open(tmp_path / "zoo/bundle.tar.gz", "w:gz") as bundle:
        for name in ("healthy0", "healthy1"):
            bundle.add(tmp_path / "zoo" / name, name)
    queries = ["stops_when_hot.vnnlib", "stops_at_the_limit.vnnlib"]
    for name in ["classifier.onnx", *queries]:
        shutil.copy(root / "models" / name, tmp_path)
    (tmp_path / "list.csv").write_text("".join(f"classifier.onnx,{name},60\n" for name in [*queries, "missing.vnnlib"]))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def lines(path):
    return sorted(path.read_text().splitlines())


def test_a_killed_worker_changes_no_result(nir, folder, client):
    # One model hangs, one takes too much memory, and one has a name that is not UTF-8.
    for name, model in [("endless", zoo.ENDLESS), ("greedy", zoo.GREEDY), (os.fsdecode(b"\xe4"), zoo.HEALTHY)]:
        zoo.save(model, folder / f"zoo/{name}.onnx")
    limits = {"timeout": 3, "memory": "256M"}
    options = ["--run", *(f"--{name}={value}" for name, value in limits.items())]
    local = nir.json("check", "zoo", *options, "--results", "local.jsonl", status=1)
    workers = list(client.run(os.getpid).values())
    assert len(workers) == 2
    killed = []

    def kill_a_busy_worker(done, total):
        busy = [worker for worker in workers if not killed and psutil.Process(worker).children()]
        if busy and done < total:
            os.kill(busy[0], signal.SIGKILL)
            killed.append(done)

    results = nir_onnx.distributed.check(
        "zoo", scheduler=client, results="cluster.jsonl", run=True, on_progress=kill_a_busy_worker, **limits
    )
    assert killed
    assert {result.status for result in results} == {"ok", "invalid", "timeout", "crashed"}
    assert results == [nir_onnx.CheckResult.from_json(entry) for entry in local["models"]]
    assert lines(folder / "cluster.jsonl") == lines(folder / "local.jsonl")


def test_the_command_resumes_a_local_run_and_reports_alike(nir, folder, client):
    local = nir("check", "zoo", "--results", "results.jsonl", "--csv", "local.csv", status=1)
    whole = lines(folder / "results.jsonl")
    (folder / "results.jsonl").write_text("\n".join(whole[:5]) + "\n" + whole[5][:30])
    options = [
        "--scheduler",
        client.scheduler.address,
        "--results",
        "results.jsonl",
        "--resume",
        "--csv",
        "cluster.csv",
    ]
    assert nir_dask(*COMMAND, "check", "zoo", *options, status=1).stdout == local.stdout
    assert (folder / "cluster.csv").read_text() == (folder / "local.csv").read_text()
    assert lines(folder / "results.jsonl") == whole


def test_without_an_address_instances_are_verified_on_loopback(nir, folder):
    def addresses():
        return {link.laddr for link in psutil.Process().net_connections() if link.status == "LISTEN"}

    before, during = addresses(), set()
    rows = nir_onnx.distributed.verify(
        "list.csv", results="results.jsonl", on_progress=lambda *_: during.update(addresses())
    )
    assert {address.ip for address in during - before} == {"127.0.0.1"}
    assert [row.verdict for row in rows] == ["unsat", "sat", "error"]
    resumed = nir.json("verify", "--instances", "list.csv", "--results", "results.jsonl", "--resume", status=2)
    assert [row["seconds"] for row in resumed["instances"]] == [row.seconds for row in rows]
    assert len(lines(folder / "results.jsonl")) == 3


def test_the_local_cluster_takes_no_stranger():
    with nir_onnx.distributed._local_cluster(threads=1) as cluster:
        with pytest.raises(OSError):
            Client(cluster.scheduler_address, security=Security.temporary(), timeout=1, set_as_default=False)
        assert all(worker.address.startswith("tls://") for worker in cluster.workers.values())
        pages = http.client.HTTPConnection("127.0.0.1", cluster.scheduler.http_server.port)
        pages.request("GET", "/json/identity.json")
        assert pages.getresponse().status == 404


def test_a_task_that_is_killed_costs_one_entry(folder, monkeypatch):
    """The workers are this process's threads, so they find a program that dies where it would have worked."""
    dying = folder / "dying"
    dying.write_text('#!/bin/sh\ncase "$*" in *--give-up*) exec nir "$@";; *) kill -KILL $$;; esac\n')
    dying.chmod(0o755)
    monkeypatch.setattr(_tasks, "program", lambda: str(dying))
    (result,) = nir_onnx.distributed.check("classifier.onnx")
    assert (result.status, result.diagnostics[0].code) == ("crashed", "worker-died")
    rows = nir_onnx.distributed.verify("list.csv", results="results.jsonl")
    assert {(row.verdict, "Killed" in row.reason) for row in rows} == {("error", True)}
    assert json.loads(lines(folder / "results.jsonl")[0])["verdict"] == "error"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_reports_what_it_has(nir, folder, client, number):
    zoo.save(zoo.ENDLESS, folder / "endless.onnx")
    results, scratch = folder / "results.jsonl", folder / "scratch"
    scratch.mkdir()
    words = "check", "classifier.onnx", "endless.onnx", "--run", "--results", results, "--resume"
    options = "--scheduler", client.scheduler.address, "--csv", "table.csv"
    with running(nir_dask, *COMMAND, *words, *options, env=os.environ | {"TMPDIR": str(scratch)}) as process:
        wait_until(lambda: results.exists() and lines(results))
        assert "in use by another run" in nir(*words, status=2).stderr
        process.send_signal(number)
        assert "interrupted with 1 file left" in process.communicate(timeout=120)[0]
    assert process.returncode == 2
    assert '"endless.onnx",unfinished' in (folder / "table.csv").read_text()
    assert list(scratch.iterdir()) == []


def test_a_local_cluster_leaves_no_temporary_file(folder):
    (folder / "scratch").mkdir()
    nir_dask(*COMMAND, "check", "classifier.onnx", env=os.environ | {"TMPDIR": str(folder / "scratch")})
    assert list((folder / "scratch").iterdir()) == []


def test_changed_test_data_is_noticed(folder, client):
    def status():
        return nir_onnx.distributed.check("zoo/healthy0", scheduler=client, results="r.jsonl", resume=True)[0].status

    assert status() == "ok"
    data = folder / "zoo/healthy0/test_data_set_0"
    shutil.copy(data / "input_0.pb", data / "output_0.pb")
    assert status() == "mismatch"
    assert len(lines(folder / "r.jsonl")) == 1


def test_a_worker_with_another_build_is_refused(folder, client, monkeypatch):
    monkeypatch.setattr(nir_onnx.distributed, "_build_id", lambda: "0123")
    with pytest.raises(nir_onnx.UsageError, match="another build"):
        nir_onnx.distributed.check("classifier.onnx", scheduler=client)


def test_bad_usage_is_refused_before_any_work(folder):
    with pytest.raises(nir_onnx.UsageError, match="is not empty"):
        nir_onnx.distributed.check("zoo", results="classifier.onnx")
    with pytest.raises(nir_onnx.UsageError, match="needs a results file"):
        nir_onnx.distributed.verify("list.csv", resume=True)
