"""A slow disk and a slow server, for tests and benchmarks."""

import contextlib
import http.server
import subprocess
import threading
import time

from harness import BUILD, forbidden, wait_until


@contextlib.contextmanager
def mounted_slow_disk(source, point, settings):
    program = BUILD / "tests/slow-disk"
    if not program.exists():
        forbidden("the slow disk was not built: libfuse3 is missing")
    point.mkdir()
    command = [str(word) for word in (program, source, point, *settings)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as disk:
        try:
            wait_until(lambda: point.is_mount() or disk.poll() is not None)
            if disk.poll() is not None:
                forbidden(f"FUSE cannot be mounted: {disk.stderr.read().strip()}")
            yield point
        finally:
            disk.terminate()


class SlowHandler(http.server.BaseHTTPRequestHandler):
    def answer(self, size):
        time.sleep(0.03)
        self.send_response(200)
        self.send_header("Content-Length", str(size))
        self.end_headers()
        self.wfile.write(bytes(size))

    def do_GET(self):
        self.answer(100_000)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(2)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def slow_server():
    """Yields its address, on loopback."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), SlowHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
