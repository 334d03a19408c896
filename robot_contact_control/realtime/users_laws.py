"""`@law`: checks a user's function, has it compiled, and offers it to this process's hosts."""

import ast
import builtins
import dis
import hashlib
import inspect
import io
import marshal
import pickle
import re
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from robot_contact_control.errors import ContactControlError
from robot_contact_control.kernels.laws.table import BUILT_IN, FIRST_USERS_MODE
from robot_contact_control.kernels.layout.users_law import (
    MAX_GAINS,
    MAX_TURNS,
    NAME_WORDS,
    WORD_LETTERS,
)
from robot_contact_control.machine_code import load
from robot_contact_control.parameters.configuration import is_group
from robot_contact_control.parameters.parameter import Parameter
from robot_contact_control.parameters.plugins import Law, register
from robot_contact_control.realtime.library import LAW_TABLE, LOADED_LAWS, object_code

_LONGEST = NAME_WORDS * WORD_LETTERS
_LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names}
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_UNCHECKED = {"flat", "ctypes", "as_strided", "carray", "farray", "nditer"}


def law(function: Callable[..., None] | None = None, /, **gains: Any) -> Any:
    """Make `function(arm, reference, gains, torque)` a mode, and its gains live parameters.

    It is compiled here, with the constants and the functions that it uses as they are now.
    """
    if function is None:
        return partial(law, **gains)
    if not inspect.isfunction(function) or function.__code__.co_argcount != 4:
        raise ContactControlError("@law goes on a function of (arm, reference, gains, torque)")
    name, code = function.__name__, function.__code__
    try:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or len(name) > _LONGEST:
            raise _refused(code, f"name it with up to {_LONGEST} of a to z, 0 to 9 and _")
        if name in BUILT_IN or is_group(name):
            raise _refused(code, "a built-in mode or parameter has that name; choose another")
        parameters = {key: _gain(code, f"{name}.{key}", value) for key, value in gains.items()}
        sizes: dict[str, Any] = {key: parameter.size for key, parameter in parameters.items()}
        if sum(size or 1 for size in sizes.values()) > MAX_GAINS:
            raise _refused(code, f"its gains are over {MAX_GAINS} numbers")
        described = _pickled((_described(function, code, ()), sizes))
        digest = hashlib.sha256(name.encode() + described).digest()
        mode = FIRST_USERS_MODE + int.from_bytes(digest[:6])
        if mode not in LOADED_LAWS:
            _offer(mode, object_code(pickle.dumps((mode, described))))
    except ContactControlError as error:
        raise type(error)(f"law {name} is refused: {error}") from None
    register(Law(name, mode, tuple(parameters.values())))
    return function


def _offer(mode: int, code: bytes) -> None:
    if (row := 2 * len(LOADED_LAWS)) + 2 >= len(LAW_TABLE):
        raise ContactControlError(f"this process has loaded {row // 2} laws; start it again")
    LOADED_LAWS[mode] = code, (engine := load(code))
    LAW_TABLE[row + 1] = engine.get_function_address(f"rcc_law_{mode}")
    LAW_TABLE[row] = mode


def _refused(code: CodeType, why: str, line: int | None = None) -> ContactControlError:
    return ContactControlError(f"{code.co_filename}, line {line or code.co_firstlineno}: {why}")


def _gain(code: CodeType, name: str, value: Any) -> Parameter:
    size = len(value) if isinstance(value, list | tuple | np.ndarray) and np.size(value) else None
    text = "A gain of a user's law."
    try:
        default = Parameter(name, 0.0, text, size=size).check(value, None)
    except ContactControlError as error:
        raise _refused(code, str(error)) from None
    return Parameter(name, default, text, size=size, broadcast=True)


def _pickled(value: Any) -> bytes:
    pickler = pickle.Pickler(stream := io.BytesIO())
    pickler.fast = True  # so that the bytes do not depend on which objects are the same one
    pickler.dump(value)
    return stream.getvalue()


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _described(value: Any, user: CodeType, callers: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return all that the machine code depends on, in a form that another process can rebuild."""
    value = getattr(value, "py_func", value)
    is_module = isinstance(value, ModuleType)
    home = value.__name__ if is_module else getattr(value, "__module__", None) or ""
    of_library = home.partition(".")[0] in _LIBRARIES and (is_module or callable(value))
    if is_module and of_library:
        return "library", home
    if not is_module and (of_library or not inspect.isfunction(value)):
        with suppress(Exception):
            if (
                of_library
                or isinstance(value, np.ufunc | tuple)
                or np.asarray(value).dtype.kind in "biuf"
            ):
                return "value", pickle.loads(_pickled(value if of_library else _plain(value)))
        raise _refused(user, f"it uses {value!r:.60}, which is no number, array or function")
    if any(value is caller for caller in callers):
        raise _refused(user, f"{value.__name__} calls itself, which might never end")
    code = user if is_module else value.__code__
    kinds = _ATTRIBUTES if is_module else ("LOAD_GLOBAL",)
    names = {i.argval for i in _instructions(code) if i.opname in kinds}
    scope = vars(value) if is_module else value.__globals__
    used = {name: scope[name] for name in sorted(names & scope.keys())}
    if not is_module:
        _check(value)
        for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
            try:
                used[name] = cell.cell_contents
            except ValueError:
                raise _refused(code, f"{name} must be defined above the law") from None
    inner = {name: _described(each, code, (*callers, value)) for name, each in used.items()}
    if is_module:
        return "module", home, inner
    return "function", marshal.dumps(code, 2), inner, value.__defaults__


def _plain(value: Any) -> Any:
    return np.array(value) if isinstance(value, list) else value


def _check(function: Any) -> None:
    """Refuse what the compiled code cannot check, and loops that would overrun its count."""
    code = function.__code__
    for step in _instructions(code):
        name, line = step.argval, step.positions and step.positions.lineno
        if step.opname in _ATTRIBUTES and name in _UNCHECKED:
            raise _refused(code, f"indices through .{name} cannot be checked", line)
        if step.opname == "BINARY_OP" and step.argrepr.startswith("@"):
            raise _refused(code, "a law cannot use @; loop over the entries", line)
        if step.opname == "LOAD_GLOBAL" and name not in function.__globals__:
            if name == "print":
                raise _refused(code, "a law cannot print; record a run instead", line)
            if not hasattr(builtins, name):
                raise _refused(code, f"{name} must be defined above the law", line)
    with suppress(OSError, SyntaxError):  # without a source, the count alone ends a loop
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(code)))):
            if isinstance(node, ast.While) or _turns(node, function.__globals__, code) > MAX_TURNS:
                why = f"this loop might not end in time; use `for`, with {MAX_TURNS} turns at most"
                raise _refused(code, why, code.co_firstlineno + getattr(node, "lineno", 1) - 1)


def _turns(node: ast.AST, scope: dict[str, Any], code: CodeType) -> int:
    """Return the length of a range of constants, and otherwise 0."""
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "range":
        with suppress(Exception):
            known = {n: v for n, v in scope.items() if type(v) is int and n not in code.co_varnames}
            return len(eval(ast.unparse(node), {"__builtins__": {"range": range}}, known)[: 2**31])
    return 0
