"""Time and peak memory, of one `sparknotes-qa` command or of this process, and the name of the processor."""

import os
import platform
import re
import resource
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure(*arguments: object) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "qa_cli", *map(str, arguments)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The command failed.")
    return Cost(time.perf_counter() - started, _gigabytes(usage))


def own_peak_gigabytes() -> float:
    return _gigabytes(resource.getrusage(resource.RUSAGE_SELF))


def _gigabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def processor() -> str:
    """Its name, and the instructions that decide which number types are fast."""
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    fast = [flag for flag in ("avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_bf16") if flag in info]
    return f"{name[1] if name else platform.processor()} ({', '.join(fast)}), {os.cpu_count()} cores"
