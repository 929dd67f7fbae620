"""Runs a workload bare or under a tracer, and counts what the tracer kept."""

import gzip
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from harness import BUILD, IOPF, query, run, words


class Bare:
    name = "bare"
    slowness = 1  # it gets that many times fewer calls

    def __init__(self, library=None):
        self.library = library
        self.output = Path("traces", self.name).resolve()

    def prefix(self):
        return []

    def variables(self):
        return {"LD_PRELOAD": str(self.library)} if self.library else {}

    def start(self, command, **options):
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir(parents=True)
        return subprocess.Popen(
            words([*self.prefix(), *command]),
            stdout=subprocess.PIPE,
            env={**os.environ, **self.variables()},
            text=True,
            **options,
        )

    def run(self, command):
        """The workload's figures, with those of the whole command."""
        with self.start(command, stderr=subprocess.PIPE) as process:
            start = time.monotonic_ns()
            lines = [(line, time.monotonic_ns()) for line in process.stderr]
            figures = json.loads(process.stdout.read() or "{}")
            _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0, lines
        verdicts = (at for line, at in lines if line.startswith(("Yes", "No:", "Cannot")))
        times = {
            "start_ns": start,
            "end_ns": time.monotonic_ns(),
            "summary_ns": max(verdicts, default=0),
        }
        return {**figures, **times, "peak_kib": usage.ru_maxrss}

    def reads_kept(self, folder):
        return None

    def bytes_kept(self):
        return sum(path.stat().st_size for path in self.output.iterdir() if path.is_file())


class Floor(Bare):
    name = "floor"

    def __init__(self):
        super().__init__(BUILD / "tests/libfloor.so")


class Iopf(Bare):
    name = "iopf"

    @property
    def path(self):
        return self.output / "run.sqlite"

    def prefix(self):
        return [IOPF, "run", "-o", self.path, "--"]

    def one(self, statement):
        return query(self.path, statement)[0][0]

    def reads_kept(self, folder):
        return self.one(f"SELECT sum(reads) FROM files WHERE path LIKE '{folder}/%'")

    def events(self):
        return self.one("SELECT sum(events) FROM blocks")

    def dropped(self):
        return self.one("SELECT value FROM run WHERE key = 'dropped_events'")

    def bytes_kept(self):
        """All of the file but the files table."""
        return self.one("SELECT sum(pgsize) FROM dbstat WHERE name != 'files'")


class Darshan(Bare):
    """With DXT, and with room for every file and call."""

    name = "Darshan"

    def __init__(self, library, python):
        super().__init__(library)
        self.python = python

    def variables(self):
        settings = Path("darshan.conf").resolve()
        settings.write_text("MAX_RECORDS 200000 POSIX,DXT_POSIX\nMODMEM 2047\nNAMEMEM 64\n")
        return {
            **super().variables(),
            "DARSHAN_ENABLE_NONMPI": "1",
            "DXT_ENABLE_IO_TRACE": "1",
            "DARSHAN_LOGPATH": str(self.output),
            "DARSHAN_CONFIG_PATH": str(settings),
        }

    def reads_kept(self, folder):
        program = """if True:
            import sys
            from darshan.backend import cffi_backend as darshan
            log, count = darshan.log_open(sys.argv[1]), 0
            module = darshan.log_get_modules(log)["DXT_POSIX"]["idx"]
            names = darshan.log_get_name_records(log)
            while darshan.libdutil.darshan_log_get_record(
                log["handle"], module, record := darshan.ffi.new("void **")
            ) > 0:
                record = darshan.ffi.cast("struct dxt_file_record **", record)[0]
                count += record.read_count * names[record.base_rec.id].startswith(sys.argv[2])
            print(count)
        """
        [log] = self.output.iterdir()
        return int(run([self.python, "-c", program, log, folder], check=True).stdout)


class Dftracer(Bare):
    name = "DFTracer"
    slowness = 10

    def variables(self):
        return {
            **super().variables(),
            "DFTRACER_ENABLE": "1",
            "DFTRACER_INIT": "PRELOAD",
            "DFTRACER_DATA_DIR": "all",
            "DFTRACER_INC_METADATA": "1",
            "DFTRACER_LOG_FILE": str(self.output / "trace"),
        }

    def reads_kept(self, folder):
        traces = (gzip.decompress(path.read_bytes()) for path in self.output.glob("*.pfw.gz"))
        return sum(len(re.findall(rb'"name":"p?read(?:64)?"', trace)) for trace in traces)
