"""Two hosts in namespaces of their own, joined by a cable, and a Slurm cluster on them."""

import contextlib
import os
import subprocess

from harness import as_root, run, wait_until, words

ADDRESSES = {"node-a": "10.77.0.1", "node-b": "10.77.0.2"}


@contextlib.contextmanager
def two_hosts():
    """Yields the words that run a command on each. The second has been up a day longer."""
    spaces = [f"iopf-{os.getpid()}-{name}" for name in ADDRESSES]
    with contextlib.ExitStack() as stack:
        for space in spaces:
            as_root("ip", "netns", "add", space)
            stack.callback(run, ["ip", "netns", "delete", space])
        as_root(
            "ip",
            "-n",
            spaces[0],
            "link",
            "add",
            "eth0",
            "type",
            "veth",
            "peer",
            "eth0",
            "netns",
            spaces[1],
        )
        prefixes = []
        for days, (space, (name, address)) in enumerate(
            zip(spaces, ADDRESSES.items(), strict=True)
        ):
            as_root("ip", "-n", space, "address", "add", f"{address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                as_root("ip", "-n", space, "link", "set", link, "up")
            boot = f'hostname {name} && exec "$@"'
            clocks = ["--time", "--monotonic", days * 86400, "--boottime", days * 86400]
            prefixes.append(
                [
                    "nsenter",
                    f"--net=/run/netns/{space}",
                    "unshare",
                    "--uts",
                    *clocks,
                    "--fork",
                    "--kill-child",
                    "sh",
                    "-c",
                    boot,
                    "sh",
                ]
            )
        yield prefixes


@contextlib.contextmanager
def slurm_cluster(folder, hosts):
    """Yields the variables with which its commands work on the first host."""
    (folder / "key").write_bytes(os.urandom(64))
    (folder / "slurm.conf").write_text(f"""ClusterName=test
SlurmctldHost=node-a({ADDRESSES["node-a"]})
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
MailProg=/bin/true
NodeName=node-a,node-b NodeAddr={",".join(ADDRESSES.values())} CPUs=8
PartitionName=all Nodes=ALL Default=YES
""")
    for name in ADDRESSES:
        (folder / name).mkdir()
    variables = {"SLURM_CONF": str(folder / "slurm.conf")}
    files = [
        f"--{kind}-file={folder}/{name}"
        for kind, name in (("key", "key"), ("pid", "munge.pid"), ("seed", "seed"))
    ]
    daemons = [
        ["munged", "--foreground", "--force", f"--socket={folder}/munge", *files],
        [*hosts[0], "slurmctld", "-D"],
        *([*host, "slurmd", "-D"] for host in hosts),
    ]
    environment = {**os.environ, **variables}
    with contextlib.ExitStack() as stack:
        for daemon in daemons:
            process = stack.enter_context(subprocess.Popen(words(daemon), env=environment))
            stack.callback(process.kill)
            wait_until((folder / "munge").exists)
        wait_until(
            lambda: run([*hosts[0], "sinfo", "-h", "-o", "%D %t"], env=environment).stdout
            == "2 idle\n"
        )
        yield variables
