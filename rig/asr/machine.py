"""The computer that transcribes."""

import os
import platform
import re
import subprocess
from functools import cache
from pathlib import Path


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def holding_to(instruction_set: str) -> dict[str, str]:
    """The environment variables that hold the recogniser's libraries to `recogniser.instruction_set`.

    The AVX sets are x86's, and CTranslate2 refuses them on Arm. There the processor uses its own, so that one
    gates.yaml serves both. The canaries still show whether it transcribes as the baseline's machine did.
    """
    isa = instruction_set.upper()
    if platform.machine() in ("arm64", "aarch64"):  # not Windows' "ARM64", where the libraries are x86's
        return {"CT2_FORCE_CPU_ISA": isa} if isa == "GENERIC" else {}
    if isa == "AUTO":
        return {}
    return {
        "CT2_FORCE_CPU_ISA": isa,
        "MKL_ENABLE_INSTRUCTIONS": "SSE4_2" if isa == "GENERIC" else isa,
        "ONEDNN_MAX_CPU_ISA": {"GENERIC": "SSE41", "AVX512": "AVX512_CORE"}.get(isa, isa),
    }


def _processor() -> str:
    if platform.system() == "Darwin":  # where Python calls every processor "arm" or "i386"
        asked = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        return subprocess.run(asked, capture_output=True, encoding="utf-8", check=False).stdout.strip()
    return platform.processor()


@cache
def machine() -> str:
    """The processor and its widest vector unit, which set the last bits of the model's scores."""
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text("utf-8") if cpuinfo.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    vectors = [flag for flag in ("avx512f", "avx2", "asimd") if re.search(rf"\b{flag}\b", text)][:1]
    return ", ".join([name[1] if name else _processor(), platform.machine(), *vectors])
