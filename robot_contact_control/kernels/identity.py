"""What tells one build of the kernels from another. Importing this does not load numba."""

import hashlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm


def _processor() -> tuple[str, str]:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every platform
        features = ""
    return llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    """Return LLVM's description of this computer."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = _processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, reloc="pic", codemodel="small")


def build_key() -> str:
    """Return a digest of everything that the machine code depends on."""
    digest = hashlib.sha256(repr((_processor(), version("numba"), version("llvmlite"))).encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]
