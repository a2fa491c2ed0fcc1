"""Reads the CPU's vector extensions, and a process's CPU time and peak memory."""

import os
from pathlib import Path

WIDEST_FIRST = {"avx512_bf16": "AVX-512 with bfloat16", "avx512f": "AVX-512", "avx2": "AVX2"}


def vector_instructions() -> str:
    flags = Path("/proc/cpuinfo").read_text().split()
    return next((name for flag, name in WIDEST_FIRST.items() if flag in flags), "no AVX2")


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    kibibytes = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
    return int(kibibytes) * 1024 / 1e6
