"""Builds and runs programs against other versions of glibc, from conda-forge."""

import os

from harness import forbidden, from_conda, run

COMPILER = os.environ.get("CC", "cc")
MACHINE = os.uname().machine
PLATFORM, LOADER = {
    "x86_64": ("linux-64", "ld-linux-x86-64.so.2"),
    "aarch64": ("linux-aarch64", "ld-linux-aarch64.so.1"),
}[MACHINE]


def compile_c(*arguments, compiler=COMPILER):
    result = run([compiler, "-D_GNU_SOURCE", "-pthread", *arguments, "-ldl"])
    if result.returncode != 0:
        forbidden(f"cannot compile with {arguments}: {result.stderr}")


class Glibc:
    """`version` is such as "2.17", or "host"."""

    def __init__(self, version):
        self.flags, self.loader = [], []
        if version == "host":
            return
        root = from_conda(f"sysroot_{PLATFORM}={version}") / f"{MACHINE}-conda-linux-gnu/sysroot"
        own_headers = run([COMPILER, "-print-file-name=include"]).stdout.strip()
        self.flags = [
            *(f"--sysroot={root}", f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", f"-L{root}/lib64"),
            *(
                "-static-libgcc",
                "-nostdinc",
                "-isystem",
                own_headers,
                "-isystem",
                f"{root}/usr/include",
            ),
        ]
        self.loader = [f"{root}/lib64/{LOADER}", "--library-path", f"{root}/lib64"]
