"""AMD's cards, in a made-up /sys that follows the kernel's documentation of amdgpu."""

import json
import subprocess
from pathlib import Path

import pytest
import rig
from harness import INPUT_CAUSES, IOPF, as_root, report, run, share, verdict, warnings_of, words
from rank_jobs import free_port, ranks_job, stragglers

GIB = 1 << 30
OWN_TREE = """mount --bind class /sys/class && mount -t tmpfs none dev && mkdir dev/shm &&
    for name in null zero urandom kfd; do touch dev/$name; done &&
    for name in null zero urandom shm; do mount --bind /dev/$name dev/$name; done &&
    mount --bind /dev/null dev/kfd && mount --rbind dev /dev && exec "$@" """
ON_THAT_MACHINE = ["unshare", "--mount", "sh", "-c", OWN_TREE, "sh"]
# What ROCm and the driver do when a process takes card $0.
TAKE_CARD = """sleep 0.3; exec 3</dev/kfd; card=$(($0))
    own=class/kfd/kfd/proc/$(($$ + ${PID_SHIFT:-0}))
    mkdir $own; echo 2097152 | tee $own/vram_5000 >$own/vram_5001
    echo 8589934592 >$own/vram_500$card
    echo 8589934592 >class/drm/card$((card + 1))/device/mem_info_vram_used; exec "$@" """


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")


def make_machine(*busy_percents):
    """card0 is the server's own screen. The first GPU is an MI210, and the second an MI300X."""
    as_root("unshare", "--mount", "true")
    Path("dev").mkdir()
    write_files(
        "class", {"drm/card0/device/vendor": "0x1a03", "kfd/kfd/topology/nodes/0/gpu_id": 0}
    )
    Path("class/kfd/kfd/proc").mkdir()
    sensors = [
        (
            "AMD Instinct MI210",
            {"temp1_input": 61000, "temp2_input": 70000, "power1_average": 212_000_000},
        ),
        ("AMD Instinct MI300X OAM", {"temp2_input": 74000, "power1_input": 640_000_000}),
    ]
    for card, busy in enumerate(busy_percents):
        device, (name, hwmon) = f"class/drm/card{card + 1}/device", sensors[card]
        memory = {"mem_info_vram_used": 11 << 20, "mem_info_vram_total": 64 * GIB}
        write_files(device, {"gpu_busy_percent": busy, "product_name": name, **memory})
        write_files(
            device, {"power/runtime_status": "active", f"drm/renderD{128 + card}/dev": "226:128"}
        )
        write_files(f"{device}/hwmon/hwmon{card + 3}", hwmon)
        properties = f"simd_count 416\ndrm_render_minor {128 + card}\nhive_id 0"
        write_files(
            f"class/kfd/kfd/topology/nodes/{card + 1}",
            {"gpu_id": 5000 + card, "properties": properties},
        )


def on_card(card, job):
    return ["sh", "-c", TAKE_CARD, card, *job]


def record(job, **variables):
    result = run(
        [*ON_THAT_MACHINE, IOPF, "run", "-o", "run.sqlite", *job],
        env={**rig.environment(), **variables},
    )
    assert result.returncode == 0, result.stderr
    return report("run.sqlite")


def waiting_job(data, steps=60):
    return rig.marked_job(data, device="cpu", steps=steps, step_ms=10)


@pytest.mark.parametrize(
    ("card", "variables", "figures"),
    [
        (0, {}, ("AMD Instinct MI210", 30, 61, 212)),
        (1, {"PID_SHIFT": "5000000"}, ("AMD Instinct MI300X OAM", 40, 74, 640)),
    ],
    ids=["by_process", "in_a_container"],
)
def test_the_card_gives_the_idle_time(card, variables, figures, matrix_data, slow_disk):
    make_machine(30, 40)
    parsed = record(on_card(card, waiting_job(slow_disk(matrix_data))), **variables)
    [seen], [device] = parsed["nvml"], parsed["devices"]
    assert (seen["name"], seen["busy_percent"], seen["celsius"], seen["watts"]) == figures
    assert (seen["memory_used_bytes"], seen["memory_total_bytes"]) == (8 * GIB, 64 * GIB)
    assert (device["kind"], device["index"], device["measured_by"]) == ("gpu", card, "amdgpu")
    assert verdict(parsed) == ("storage_read", True)
    assert share(parsed, *INPUT_CAUSES) == pytest.approx(100 - figures[1], abs=1)
    assert "amdgpu's estimate" in warnings_of(parsed) and "rocprofv3" in warnings_of(parsed)


def test_another_jobs_card_is_not_taken_for_this_ones(matrix_data):
    make_machine(90)
    assert record(waiting_job(matrix_data))["devices"][0]["measured_by"] == "trainer"


def test_each_rank_has_its_own_card_and_a_waiting_one_looks_busy(matrix_data, slow_rank):
    make_machine(100, 20)
    job = on_card("RANK", ranks_job(matrix_data, "sockets", port=free_port(), **slow_rank))
    parsed = record(
        ["sh", "-c", 'for rank in 0 1; do RANK=$rank WORLD_SIZE=2 "$@" & done; wait', "sh", *job]
    )
    assert [(device["rank"], device["index"]) for device in parsed["devices"]] == [(0, 0), (1, 1)]
    assert (stragglers(parsed), verdict(parsed)) == ([1], ("storage_read", True))
    assert parsed["verdict"]["input_share"] == pytest.approx(0.8, abs=0.05)


def test_top_shows_the_card(matrix_data):
    make_machine(30)
    script = f'"$@" >/dev/null & {IOPF} top --format jsonl --pid $!'
    command = [
        *ON_THAT_MACHINE,
        "sh",
        "-c",
        script,
        "sh",
        *on_card(0, waiting_job(matrix_data, 250)),
    ]
    frames = subprocess.check_output(words(command), env=rig.environment()).splitlines()
    [seen] = json.loads(frames[1])["nvml"]
    assert (seen["measured_by"], seen["busy_percent"], seen["watts"]) == ("amdgpu", 30, 212)


def test_doctor_names_the_card_and_its_profiler():
    make_machine(0)
    text = run([*ON_THAT_MACHINE, IOPF, "doctor"]).stdout
    assert "yes  GPU load        amdgpu shows the load of AMD Instinct MI210." in text
    assert "rocprofv3" in text and "CUPTI" not in text
