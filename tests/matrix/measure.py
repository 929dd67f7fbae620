"""Runs the matrix, and prints iopf's figures beside the truth. Exits with 1 on a fault."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import rig
from cases import CASES

SHARE_POINTS = 3
INSTANT_PERCENT = 8
INSTANT_MEDIAN_PERCENT = 3


class Measurement:
    def __init__(self, data):
        self.data = data
        self.faults, self.share_errors, self.instant_errors, self.in_range = [], [], [], []
        self.instant_errors_by_job = {}

    def note(self, case, faults):
        self.faults += [f"{case.name}: {fault}" for fault in faults]

    def share(self, case, recording, parsed):
        if case.input_bound is None:
            return f"{'-':>12}"
        truth, found = rig.true_share(case, self.data, recording), rig.input_share(parsed)
        self.share_errors.append(abs(found - truth))
        if self.share_errors[-1] > SHARE_POINTS:
            self.note(case, [f"the share is {found:.1f}, not {truth:.1f}"])
        return f"{truth:5.1f} {found:6.1f}"

    def real_gain(self, case, recording, **change):
        before = rig.figures_in(recording.stdout)["step_ms"]
        return before / rig.rerun(case, self.data, **change)["step_ms"]

    def instant_storage(self, case, recording, parsed):
        predicted = rig.what_if(parsed, "instant_storage")
        if case.bound not in ("storage_read", "storage_metadata") or not predicted:
            return ""
        real = self.real_gain(case, recording, disk=None)
        error = 100 * abs(predicted["speedup"] / real - 1)
        if case.has_fixed_compute:
            self.instant_errors.append(error)
            self.instant_errors_by_job.setdefault(case.name, []).append(error)
            if error > INSTANT_PERCENT:
                self.note(case, [f"instant storage is off by {error:.1f}%"])
        text = f"instant storage {real:.2f}, predicted {predicted['speedup']:.2f}"
        return f"  {text}" if case.has_fixed_compute else f"  ({text})"

    def more_workers(self, case, recording, parsed):
        predicted = rig.what_if(parsed, "more_workers")
        if not predicted or not case.has_fixed_compute or case.program == "inline":
            return ""
        real = self.real_gain(case, recording, workers=predicted["workers"])
        # A range that starts at 1 promises nothing, and a rerun may come out a little slower.
        self.in_range.append(predicted["low"] <= max(real, 1) <= predicted["high"])
        text = f"{predicted['workers']} workers {real:.2f}, "
        text += f"predicted {predicted['low']:.2f} to {predicted['high']:.2f}"
        self.note(case, [] if self.in_range[-1] else [text])
        return f"  {text}"

    def case(self, case, with_reruns):
        recording = rig.record(case, self.data)
        parsed = recording.report()
        self.note(case, rig.faults(case, parsed))
        line = f"{case.name:19} {parsed['verdict']['bound']:17}"
        line += f"{parsed['verdict']['text'].split(':')[0][:11]:12}"
        line += self.share(case, recording, parsed)
        if with_reruns:
            line += self.instant_storage(case, recording, parsed)
            line += self.more_workers(case, recording, parsed)
        print(line, flush=True)

    def without_hook(self, case):
        recording = rig.record(case, self.data, "--python", "off")
        parsed = recording.report()
        self.note(case, [f"without the hook, {f}" for f in rig.faults_without_hook(case, parsed)])
        answer = parsed["verdict"]["text"].split(":")[0][:11]
        print(f"{case.name:19} {parsed['verdict']['bound']:17}{answer:12}", flush=True)

    def sum_up(self):
        print()
        typical = [statistics.median(errors) for errors in self.instant_errors_by_job.values()]
        for name, errors in (
            ("Share, points", self.share_errors),
            ("Instant storage, %", self.instant_errors),
            ("The same, by each job's median", typical),
        ):
            if errors:
                median, worst = statistics.median(errors), max(errors)
                print(f"{name}: median {median:.1f}, worst {worst:.1f}, of {len(errors)}")
        if self.instant_errors and statistics.median(self.instant_errors) > INSTANT_MEDIAN_PERCENT:
            self.faults.append("instant storage is too far off at the median")
        print(f"More workers: {sum(self.in_range)} of {len(self.in_range)} in range")
        print("\n".join(self.faults) or "No faults.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="jobs to run; all by default")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--no-reruns", action="store_true", help="leave the predictions unchecked")
    parser.add_argument("--python-off", action="store_true", help="then run them without the hook")
    options = parser.parse_args()
    if unknown := set(options.names) - {case.name for case in CASES}:
        parser.error(f"no such job: {', '.join(unknown)}; see tests/matrix/cases.py")
    cases = [case for case in CASES if case.name in options.names or not options.names]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.mkdir("data")
        measurement = Measurement(rig.make_data(Path(folder) / "data"))
        for number in range(options.rounds):
            print(f"\n{f'Round {number + 1}':19} {'bound':17}{'input?':12}truth   iopf")
            for case in cases:
                measurement.case(case, not options.no_reruns)
        if options.python_off:
            print("\nWith --python off")
            for case in cases:
                if case.is_hooked:
                    measurement.without_hook(case)
    measurement.sum_up()
    sys.exit(bool(measurement.faults))


main()
