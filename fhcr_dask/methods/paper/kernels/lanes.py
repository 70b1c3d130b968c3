"""Rows of float32 that Numba keeps in vector registers.

LLVM will not hold an array in registers across a loop, so a sum over neighbours would load and store its
total at every link. A `Lanes` value is a few LLVM vectors, which it maps to any CPU's registers.
"""

from collections.abc import Iterator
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
FLOATS, INTS = ir.VectorType(ir.FloatType(), STEP), ir.VectorType(ir.IntType(32), STEP)
_LONG = ir.IntType(64)


class Lanes(types.Type):
    def __init__(self, registers: int) -> None:
        self.registers = registers
        super().__init__(f"Lanes({registers})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.ArrayType(FLOATS, lanes.registers))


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
    places = (builder.gep(first, [ir.IntType(32)(STEP * register)]) for register in range(lanes.registers))
    return [builder.bitcast(place, FLOATS.as_pointer()) for place in places]


@intrinsic
def load(typing: Any, array: Any, index: Any, token: Any) -> Any:
    """The lanes that start at a flat index of a contiguous array. Nothing checks the bounds."""
    lanes = Lanes(len(token))

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _addresses(context, builder, array, values[0], values[1], lanes)
        return cgutils.pack_array(builder, [builder.load(place, align=4) for place in places])

    return lanes(array, types.intp, token), build


@intrinsic
def gather(typing: Any, array: Any, first: Any, second: Any, token: Any, count: Any) -> Any:
    """`load` at several indices, joined. `first` and `second` are each an array of uint32 and a place.

    The indices are the sums of the values from those places on, one for each register of the token `count`.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def indices(kind: Any, pair: Any) -> Iterator[Any]:
            held, place = cgutils.unpack_tuple(builder, pair)
            start = builder.gep(context.make_array(kind[0])(context, builder, held).data, [place])
            pairs = builder.bitcast(start, _LONG.as_pointer())  # loads are what the CPU runs out of
            for step in range(len(count) // 2):
                both = builder.load(builder.gep(pairs, [_LONG(step)]), align=4)
                yield from (builder.and_(both, _LONG(2**32 - 1)), builder.lshr(both, _LONG(32)))

        sums = map(builder.add, indices(first, values[1]), indices(second, values[2]))
        rows = (_addresses(context, builder, array, values[0], index, Lanes(len(token))) for index in sums)
        return cgutils.pack_array(builder, [builder.load(place, align=4) for row in rows for place in row])

    return Lanes(len(count) * len(token))(array, first, second, token, count), build


@intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        places = _addresses(context, builder, array, values[0], values[1], lanes)
        for register, place in zip(cgutils.unpack_tuple(builder, values[2]), places, strict=True):
            builder.store(register, place, align=4)

    return types.void(array, types.intp, lanes), build


@intrinsic
def transpose(typing: Any, source: Any, across: Any, target: Any, down: Any) -> Any:
    """Of a matrix whose width and height are those of two tokens."""
    wide, high = len(across), len(down)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first, everything = ir.IntType(32)(0), Lanes(STEP * wide * high)
        sources = np.reshape(
            _addresses(context, builder, source, values[0], first, everything), (high, STEP, wide)
        )
        targets = np.reshape(
            _addresses(context, builder, target, values[2], first, everything), (wide, STEP, high)
        )
        for row, column in np.ndindex(high, wide):
            tile = [builder.load(place, align=4) for place in sources[row, :, column]]
            for register, place in zip(_transposed(builder, tile), targets[column, :, row], strict=True):
                builder.store(register, place, align=4)

    return types.void(source, across, target, down), build


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Exchange two corners of every square of 2 x 2 lanes, then of 4 x 4, and so on."""
    for half in (1 << power for power in range(STEP.bit_length() - 1)):
        upper = INTS([STEP + lane - half if lane & half else lane for lane in range(STEP)])
        lower = INTS([STEP + lane if lane & half else lane + half for lane in range(STEP)])
        rows = [
            builder.shuffle_vector(rows[row & ~half], rows[row | half], lower if row & half else upper)
            for row in range(STEP)
        ]
    return rows
