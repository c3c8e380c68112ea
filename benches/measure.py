"""Time and peak memory of a whole process, or of work inside a Rust or Python process."""

import json
import shlex
import subprocess
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path

BENCHES = Path(__file__).resolve().parent
RELEASE = BENCHES.parent / "target/release"
PEERS = BENCHES.parent / ".tools/peers/bin"

Command = list[str | Path]


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    peak_bytes: int
    note: str = ""


@dataclass(frozen=True)
class Bench:
    """Measures in one folder, which is also HOME."""

    folder: Path
    variables: dict[str, str] = field(default_factory=dict)

    def run(self, command: Command) -> str:
        environment = {"HOME": str(self.folder), "PATH": "/usr/bin:/bin"} | self.variables
        environment["PYTHONPATH"] = str(RELEASE / "python")
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        if done.returncode:
            sys.exit(f"{command} failed in {self.folder}:\n{done.stderr}")
        return done.stdout

    def process(self, command: Command, before: Command | None = None, code: int = 0) -> Cost:
        """The median of as many runs as fit in about half a second, and of three at least."""
        options: Command = ["--prepare", _line(before)] if before else []
        options += [f"--ignore-failure={code}"] if code else []
        first = self._hyperfine(command, "--runs=1", *options)
        runs = min(200, max(3, int(0.5 / first.seconds)))
        return self._hyperfine(command, f"--runs={runs}", *options)

    def once(self, command: Command) -> Cost:
        """For a command that is too slow to repeat."""
        return self._hyperfine(command, "--runs=1")

    def in_rust(self, work: str) -> Cost:
        criterion = self.folder / "criterion"
        variables = self.variables | {"WORK": work, "CRITERION_HOME": str(criterion)}
        options = "--bench --warm-up-time=0.1 --measurement-time=0.5 --sample-size=10"
        command: Command = [RELEASE / "kubeconf-bench", *options.split(), "--nresamples=1001"]
        cost = replace(self, variables=variables)._hyperfine(command, "--runs=1")
        estimates = json.loads((criterion / "work/new/estimates.json").read_text())
        return replace(cost, seconds=estimates["median"]["point_estimate"] / 1e9)

    def in_python(self, work: str) -> Cost:
        return self.self_timed([sys.executable, BENCHES / "in_python.py", work])

    def self_timed(self, command: Command) -> Cost:
        """For a command that prints the seconds that its work took."""
        output = self.folder / "seconds"
        cost = self._hyperfine(command, "--runs=1", f"--output={output}")
        return replace(cost, seconds=float(output.read_text()))

    def _hyperfine(self, command: Command, *options: str | Path) -> Cost:
        export = self.folder / "hyperfine.json"
        self.run([PEERS / "hyperfine", "-N", f"--export-json={export}", *options, _line(command)])
        [result] = json.loads(export.read_text())["results"]
        return Cost(result["median"], max(result["memory_usage_byte"]))


def _line(command: Command) -> str:
    return shlex.join(map(str, command))
