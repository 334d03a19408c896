"""Makes numba translate the kernels to LLVM's IR, and do nothing more.

Left alone, numba links each function with all that it calls, optimises that and makes machine code
of it. That takes most of a compile, and the one exported object needs none of it. This changes
numba for the rest of the process, so only the compiling process may use it.
"""

from typing import Any

import llvmlite.binding as llvm
import numba
from numba import types
from numba.core import codegen

from robot_contact_control.kernels.compile.identity import target_machine
from robot_contact_control.kernels.compile.intrinsics import OPTIONS


class _Unlinked(codegen.JITCodeLibrary):
    """One function's IR, with the list of the libraries that it calls."""

    def add_llvm_module(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout
        self._final_module.link_in(ll_module)

    def finalize(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


def translate_only() -> None:
    """From now on, functions that numba compiles can be linked, but not called."""
    codegen.JITCPUCodegen._library_class = _Unlinked
    codegen.JITCPUCodegen.set_env = lambda *_: None
    # Each of numba's passes describes its arguments, which for a block is every field.
    types.Record.__repr__ = lambda record: f"Record{record._code}"


def _modules_of(entries: list[Any]) -> list[Any]:
    """Return the IR of these C functions and of all that they call, each function once."""
    libraries = [entry._library for entry in entries]
    for library in libraries:  # the list grows as it is read
        called = dict.fromkeys(library._linking_libraries)
        libraries += [other for other in called if other not in libraries]
    return [library._final_module for library in libraries]


def linked(entries: dict[str, Any]) -> Any:
    """Return one module that exports only these C functions, by these names."""
    module, *parts = _modules_of(list(entries.values()))
    for part in parts:
        module.link_in(part)
    for name, entry in entries.items():
        module.get_function(entry.native_name).name = name
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name not in entries:
            value.linkage = "internal"
    module.verify()
    return module


def optimise(module: Any, machine: Any, level: int = 3) -> None:
    """Tune for loops of at most nine turns, on which unrolling pays only if the count is known."""
    llvm.set_option("kernels", "-unroll-runtime=false")
    options = llvm.create_pipeline_tuning_options(speed_level=level)
    options.loop_vectorization = options.loop_interleaving = False
    options.slp_vectorization = True
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)


def object_file(entries: dict[str, tuple[Any, Any]]) -> bytes:
    """Return position-independent machine code that exports these functions, by signature."""
    translate_only()
    compiled = {
        name: numba.cfunc(signature, **OPTIONS)(function)
        for name, (function, signature) in entries.items()
    }
    module, machine = linked(compiled), target_machine()
    optimise(module, machine)
    if any(function.name.startswith(("Py", "numba_", "NRT_")) for function in module.functions):
        raise SystemExit("a kernel can raise or allocate, so its code would not stand alone")
    return bytes(machine.emit_object(module))
