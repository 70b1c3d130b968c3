"""Rows of float32 that Numba keeps in vector registers.

LLVM will not hold an array in registers across a loop, so a sum over neighbours would load and store its
total at every link. A `Lanes` value is a few LLVM vectors, which it maps to any CPU's registers.
"""

import warnings
import zlib
from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic as typed_intrinsic
from numba.extending import models, register_model

intrinsic: Any = typed_intrinsic  # its stubs count the typing context as an argument

# The lanes of a register. Numba compiles for the features that it is told, or else for this CPU's.
_TOLD = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _TOLD is None else _TOLD
STEP = 16 if "+avx512f" in _FEATURES else 8
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(_FLOAT, STEP), ir.VectorType(_INT, STEP)
_REORDER = ("reassoc", "nnan", "nsz")


def kernel(function: Any) -> Any:
    """Compile a function that uses lanes. Numba's cache watches one file, so its name carries this one."""
    function.__qualname__ += f"_{zlib.crc32(Path(__file__).read_bytes()):08x}"
    compiled = njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # neither the package nor the home folder can be written
        warnings.warn("Kernels are compiled in every run. Set NUMBA_CACHE_DIR to a folder.", stacklevel=1)
    return compiled


class Lanes(types.Type):
    def __init__(self, registers: int) -> None:
        self.registers = registers
        super().__init__(f"Lanes({registers})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.ArrayType(_FLOATS, lanes.registers))


def width_token(count: int) -> tuple[np.int8, ...]:
    """A value whose type tells a kernel, when it compiles, to hold at least `count` lanes."""
    return (np.int8(0),) * -(-count // STEP)


@njit(inline="always")
def aligned(rows: int, width: int) -> Any:
    """Empty rows that start on cache lines, so that no load spans two."""
    spare = np.empty(rows * width + 16, np.float32)
    first = -(np.intp(spare.ctypes.data) // 4) % 16
    return spare[first : first + rows * width].reshape(rows, width)


def _addresses(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, lanes: Lanes
) -> list[Any]:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    places = (builder.gep(first, [_INT(STEP * register)]) for register in range(lanes.registers))
    return [builder.bitcast(place, _FLOATS.as_pointer()) for place in places]


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _constant(values: float | Iterable[float]) -> Any:
    return _FLOATS(np.broadcast_to(np.asarray(values, np.float32), STEP).tolist())


def _call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{STEP}f32")
    return builder.call(function, arguments, fastmath=flags)


def _multiply_add(builder: Any, first: Any, second: Any, addend: Any) -> Any:
    return _call(builder, "fmuladd", _FLOATS, first, second, addend)


def _maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _tree(join: Callable[[Any, Any], Any], values: list[Any]) -> Any:
    """Join in pairs, which leaves the CPU a shorter chain to wait on."""
    half = len(values) // 2
    return join(_tree(join, values[:half]), _tree(join, values[half:])) if half else values[0]


def _exp2(builder: Any, power: Any) -> Any:
    """2 ** power within 8e-5, for a power of at most 0."""
    power = _maximum(builder, power, _constant(-60))
    # Adding 1.5 * 2**23 rounds to a whole number and leaves it in the low bits, ready for the exponent.
    rounded = builder.fadd(power, _constant(1.5 * 2**23))
    rest = builder.fsub(power, builder.fsub(rounded, _constant(1.5 * 2**23)))
    cubic = map(_constant, (0.0551717, 0.2426111, 0.6932610, 0.9999281))
    mantissa = reduce(lambda total, term: _multiply_add(builder, total, rest, term), cubic)
    exponent = builder.shl(builder.bitcast(rounded, _INTS), _INTS([23] * STEP))
    return builder.bitcast(builder.add(builder.bitcast(mantissa, _INTS), exponent), _FLOATS)


@intrinsic
def load(typing: Any, array: Any, index: Any, token: Any) -> Any:
    """The lanes that start at a flat index of a contiguous array. Nothing checks the bounds."""
    lanes = Lanes(len(token))

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _addresses(context, builder, array, values[0], values[1], lanes)
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    return lanes(array, types.intp, token), build


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        places = _addresses(context, builder, array, values[0], values[1], lanes)
        for register, place in zip(cgutils.unpack_tuple(builder, values[2]), places, strict=True):
            builder.store(register, place, align=4)

    return types.void(array, types.intp, lanes), build


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, lanes: Any) -> Any:
    """total + factor * lanes"""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        factors = _spread(builder, values[1])
        pairs = zip(*(cgutils.unpack_tuple(builder, values[place]) for place in (2, 0)), strict=True)
        return cgutils.pack_array(builder, [_multiply_add(builder, factors, *pair) for pair in pairs])

    return lanes(lanes, types.float32, lanes), build


@intrinsic
def outline(typing: Any, lanes: Any) -> Any:
    """The first, the largest and the last lane."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        registers = cgutils.unpack_tuple(builder, values[0])
        tops = _tree(lambda first, second: _maximum(builder, first, second), registers)
        top = _call(builder, "vector.reduce.fmax", _FLOAT, tops, flags=_REORDER)
        first = builder.extract_element(registers[0], _INT(0))
        last = builder.extract_element(registers[-1], _INT(STEP - 1))
        return context.make_tuple(builder, signature.return_type, [first, top, last])

    return types.UniTuple(types.float32, 3)(lanes), build


@intrinsic
def moments(typing: Any, logarithms: Any, peak: Any) -> Any:
    """With p = 2 ** (logarithms - peak): the sum of p, and of p times its lane's number."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        top = _spread(builder, values[1])
        masses = [
            _exp2(builder, builder.fsub(part, top)) for part in cgutils.unpack_tuple(builder, values[0])
        ]
        moment = _constant(0)
        for register, mass in enumerate(masses):
            moment = _multiply_add(builder, mass, _constant(STEP * register + np.arange(STEP)), moment)
        sums = [
            _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(0), total, flags=_REORDER)
            for total in (_tree(builder.fadd, masses), moment)
        ]
        return context.make_tuple(builder, signature.return_type, sums)

    return types.UniTuple(types.float32, 2)(logarithms, types.float32), build
