"""Real clients read from a real S3 server. The truth is the job's stopwatch, a rerun from a local
copy, and the counts of the proxy in between."""

import contextlib
import json
import socket
import sys
import threading
import time
from pathlib import Path

import object_store
import pytest
import rig
from harness import IOPF, ROOT, Recording, forbidden, in_slow_tier, iopf, job, json_of, report, run
from object_store import Distance


class Store:
    def __init__(self, folder, port, stack):
        self.data, self.port, self.stack = folder / "data", port, stack
        self.certificate = object_store.make_certificate(folder)
        trust = {name: str(self.certificate) for name in ("AWS_CA_BUNDLE", "SSL_CERT_FILE")}
        others = {name: value for name, value in rig.environment().items() if name[:4] != "AWS_"}
        self.variables = {**others, **object_store.CREDENTIALS, **trust, "HF_HOME": str(folder)}
        object_store.make_samples(self.data)
        object_store.upload(port, self.data, self.data)

    def add_shards(self):
        if not (self.data / "lit").exists():
            object_store.make_shards(self.data)
            for name in ("lit", "parquet"):
                object_store.upload(self.port, self.data / name, self.data)

    def at(self, distance=None, tls=False):
        certificate = self.certificate if tls else None
        proxy = object_store.proxy(self.port, distance or Distance(), certificate)
        return self.stack.enter_context(proxy)

    def record(self, words, source, *options, name="run.sqlite"):
        loader, *rest = words.split()
        command = job("remote", loader, source, *rest)
        return Recording(command, "--force", *options, name=name, env=self.variables)

    def gain(self, recording, words, source):
        loader, *rest = words.split()
        rerun = run(job("remote", loader, source, *rest), env=self.variables, check=True)
        return recording.truth()["step_ms"] / json.loads(rerun.stdout)["step_ms"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with contextlib.ExitStack() as stack:
        yield Store(folder, stack.enter_context(object_store.seaweed(folder / "server")), stack)


def server_in(recording):
    parsed = recording.report()
    assert (parsed["verdict"]["bound"], parsed["verdict"]["storage_part"]) == ("network", "main")
    assert parsed["verdict"]["input_share"] == pytest.approx(recording.truth()["share"], abs=0.03)
    return parsed, parsed["places"][0]


def assert_same_rate(count, parsed, times, truth):
    true_count = sum(truth["start"] <= moment <= truth["end"] for moment in times)
    span = parsed["devices"][0]["span_ns"] / 1e9
    assert count / span == pytest.approx(true_count / (truth["end"] - truth["start"]), rel=0.1)


def follow(parsed, name, gain):
    finding = next(entry for entry in parsed["findings"] if entry["id"] == name)
    assert max(finding["low"], 1.2) <= gain <= finding["high"]


@pytest.mark.parametrize(
    ("words", "tls"),
    [
        ("pytorch --kind text", True),
        ("aiohttp --at-once 2 --client uvloop", False),
        ("polling --at-once 2", True),
        in_slow_tier("pytorch", False),
        in_slow_tier("pytorch --client s3fs", True),
        in_slow_tier("pytorch --workers 0", False),
        in_slow_tier("pytorch --workers 0 --client s3fs --steps 25", False),
        in_slow_tier("pool --at-once 2 --kind text", False),
        in_slow_tier("aiohttp --at-once 2", True),
    ],
)
def test_a_distant_store(store, words, tls):
    proxy = store.at(tls=tls)
    recording = store.record(words, proxy.url)
    parsed, place = server_in(recording)
    assert (place["path"], place["server"]["limit"]) == (proxy.name, "latency")
    assert_same_rate(place["requests"], parsed, proxy.answers, recording.truth())
    assert place["request_latency"]["median_ns"] == pytest.approx(30e6, rel=0.15)
    assert place["server"]["connections"] <= 2
    assert not {"new_connections", "server_back_off"} & set(rig.finding_ids(parsed))
    assert iopf("report", recording.path, "--fail-if", "storage>10%").returncode == 3

    gain = store.gain(recording, words, store.data)
    predicted = json_of("predict", recording.path, "--storage", "nvme")
    for change in ("instant_storage", "storage_assumed"):
        assert rig.what_if(predicted, change)["speedup"] == pytest.approx(gain, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "distance", "tls"),
    [
        ("datasets --steps 100", Distance(100, connection_mb_per_s=5), False),
        ("datasets --workers 0", Distance(100, connection_mb_per_s=5), False),
        ("litdata --steps 280 --step-ms 10", Distance(link_mb_per_s=2), True),
        ("litdata --workers 0 --steps 150 --step-ms 10", Distance(link_mb_per_s=2), True),
    ],
)
def test_a_loader_that_streams_shards(store, words, distance, tls):
    store.add_shards()
    recording = store.record(words, store.at(distance, tls).url)
    instant = rig.what_if(server_in(recording)[0], "instant_storage")
    assert instant["speedup"] == pytest.approx(store.gain(recording, words, store.data), rel=0.1)


@pytest.mark.slow
def test_a_pool_of_threads_in_a_worker(store):
    """Its steps are so short that the hand-off decides the gain, which is then some 10% low."""
    words = "pytorch --workers 1 --at-once 4 --step-ms 10"
    recording = store.record(words, store.at(tls=True).url)
    instant = rig.what_if(server_in(recording)[0], "instant_storage")
    assert instant["low"] <= store.gain(recording, words, store.data) <= instant["high"]


@pytest.mark.slow
def test_downloads_that_keep_ahead_are_not_blamed(store):
    store.add_shards()
    parsed = store.record("litdata --workers 1 --decode-ms 12", store.at(tls=True).url).report()
    assert (parsed["verdict"]["bound"], parsed["verdict"]["storage_part"]) == ("preprocess", "none")


@pytest.mark.slow
def test_a_new_connection_for_each_request(store):
    proxy = store.at(Distance(handshake_ms=40), tls=True)
    words = "pytorch --steps 16 --step-ms 30"
    recording = store.record(f"{words} --reconnect", proxy.url)
    parsed, place = server_in(recording)
    assert place["server"]["limit"] == "connect"
    assert_same_rate(place["server"]["connections"], parsed, proxy.connections, recording.truth())
    assert_same_rate(place["requests"], parsed, proxy.answers, recording.truth())
    assert rig.finding_ids(parsed)[0] == "new_connections"
    follow(parsed, "new_connections", store.gain(recording, words, proxy.url))


@pytest.mark.slow
def test_more_requests_at_once_and_larger_ones(store):
    url = store.at().url
    recording = store.record("pytorch --workers 1", url)
    parsed, _ = server_in(recording)
    assert rig.finding_ids(parsed)[0] == "few_requests"
    follow(parsed, "few_requests", store.gain(recording, "pytorch --workers 1 --at-once 4", url))
    follow(parsed, "network", store.gain(recording, "pytorch --workers 1", store.data))
    follow(parsed, "small_objects", store.gain(recording, "shards --workers 1", url))


@pytest.mark.slow
def test_a_full_link(store):
    words = "pytorch --kind block --batch 2 --steps 30"
    parsed, place = server_in(store.record(words, store.at(Distance(2, 20)).url))
    assert place["server"]["limit"] == "bandwidth"
    assert place["server"]["bytes_per_second"] == pytest.approx(20e6, rel=0.05)
    assert place["mean_queue_depth"] == pytest.approx(2, abs=0.2)
    assert rig.finding_ids(parsed)[0] == "network"
    assert "small_objects" not in rig.finding_ids(parsed)


@pytest.mark.slow
def test_a_store_that_says_slow_down(store):
    recording = store.record("pytorch --steps 200", store.at(Distance(5, refuses_one_in=40)).url)
    parsed, place = server_in(recording)
    assert place["server"]["limit"] == "back_off"
    assert "few_requests" not in rig.finding_ids(parsed)
    follow(parsed, "server_back_off", store.gain(recording, "pytorch", store.at(Distance(5)).url))


@pytest.mark.slow
def test_checkpoints_to_the_same_store_are_no_input(store):
    parsed = store.record("pytorch --upload --workers 8", store.at().url).report()
    assert (parsed["verdict"]["bound"], parsed["verdict"]["input_bound"]) == (
        "storage_write",
        False,
    )


@pytest.mark.parametrize("loader", ["pytorch", in_slow_tier("pool")])
def test_a_log_in_the_store_is_no_input(store, loader):
    words = f"{loader} --steps 30 --decode-ms 0 --log-to {store.at().url}"
    parsed = store.record(words, store.data).report()
    assert parsed["verdict"]["input_bound"] is not True
    assert not any(place["server"] for place in parsed["places"])


@pytest.mark.slow
def test_curl_in_a_pipe(store):
    """As WebDataset runs it."""
    parsed, _ = server_in(store.record("pytorch --client curl", store.at().url))
    assert "program_per_sample" in rig.finding_ids(parsed)
    assert "worker_restarts" not in rig.finding_ids(parsed)


def test_a_store_against_a_local_disk(store, open_page):
    words = "aiohttp --at-once 2 --steps 30"
    remote = store.record(words, store.at().url, "--label", "S3", name="remote")
    local = store.record(words, store.data, "--label", "disk", name="local")
    compared = json_of("compare", remote.path, local.path)["runs"][1]
    assert compared["difference"]["explained_by"] == "network"
    assert "storage explains" in compared["difference"]["text"]
    row = open_page("remote.html").locator("#places tbody tr").first.inner_text()
    assert "to the first byte" in row
    assert "100%" not in row.split("\t")[5]


@contextlib.contextmanager
def slow_name_server(address):
    """Gives 127.0.0.1 for every name, after 40 ms."""

    def serve():
        with contextlib.suppress(OSError):
            while True:
                question, asker = listener.recvfrom(512)
                is_for_address = question[-4:-2] == bytes([0, 1])
                time.sleep(0.04 * is_for_address)
                counts = bytes([0x81, 0x80, 0, 1, 0, is_for_address, 0, 0, 0, 0])
                answer = bytes([0xC0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 127, 0, 0, 1])
                listener.sendto(
                    question[:2] + counts + question[12:] + answer * is_for_address, asker
                )

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind((address, 53))
        threading.Thread(target=serve, daemon=True).start()
        yield


@pytest.mark.slow
def test_slow_look_ups(store):
    if run(["unshare", "-m", "true"]).returncode != 0:
        forbidden("no mount namespaces")
    Path("resolv.conf").write_text("nameserver 127.0.0.153\n")
    name = f"store.test:{store.at(Distance(5)).server_port}"
    script = 'mount --bind resolv.conf /etc/resolv.conf && exec "$@"'
    command = job("remote", "pytorch", f"http://{name}", "--reconnect", "--workers=1", "--steps=15")
    with slow_name_server("127.0.0.153"):
        run(
            ["unshare", "-m", "sh", "-c", script, "-", IOPF, "run", "-o", "run", "--", *command],
            env=store.variables,
            check=True,
        )
    parsed = report("run")
    assert (parsed["places"][0]["path"], parsed["places"][0]["server"]["limit"]) == (name, "lookup")
    assert rig.finding_ids(parsed)[0] == "new_connections"


def test_no_secret_is_recorded(store):
    url = f"{store.at(Distance(0)).url}/train/picture/0?signature=hunter2"
    script = """if True:
        import os, socket, urllib.request
        for _ in range(30):
            urllib.request.urlopen(os.environ["URL"]).read()
        try:
            socket.getaddrinfo(os.environ["URL"], 80, flags=socket.AI_NUMERICHOST)
        except OSError:
            pass
    """
    recording = Recording([sys.executable, "-c", script], env={**store.variables, "URL": url})
    events = iopf("export", recording.path, "--format=csv", "--window=all", "-o", "all.csv")
    assert events.returncode == 0
    text = Path("all.csv").read_text()
    assert (text.count('"connect"'), text.count("hunter2")) == (30, 0)


@pytest.mark.slow
def test_the_sample(store):
    sample = [sys.executable, ROOT / "samples/s3/train.py", "s3://train/picture", "--steps", 30]
    variables = {**store.variables, "AWS_ENDPOINT_URL": store.at().url}
    one, many = (
        Recording([*sample, "--threads", count], "--force", env=variables).report()
        for count in (1, 8)
    )
    assert rig.finding_ids(one)[0] == "few_requests"
    assert many["throughput"]["samples_per_second"] > 2 * one["throughput"]["samples_per_second"]
