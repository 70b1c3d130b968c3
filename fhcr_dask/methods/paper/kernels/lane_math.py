"""Arithmetic on `Lanes`, lane by lane. A number stands for itself in every lane.

A comparison gives a mask: lanes in which all bits are set, or none.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import overload

from fhcr_dask.methods.paper.kernels.lanes import FLOATS, INTS, STEP, Lanes, intrinsic

Build = Callable[..., Any]  # from LLVM's builder and a register of each argument, to one of the result


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, INTS(None))


def _lane_by_lane(build: Build, *kinds: Any) -> Any:
    """What an intrinsic returns: its signature and its code."""
    lanes = next(kind for kind in kinds if isinstance(kind, Lanes))

    def registers(builder: Any, kind: Any, value: Any) -> list[Any]:
        if kind == lanes:
            return cgutils.unpack_tuple(builder, value)
        return [_spread(builder, value)] * lanes.registers

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [registers(builder, *pair) for pair in zip(signature.args, values, strict=True)]
        return cgutils.pack_array(builder, [build(builder, *some) for some in zip(*arguments, strict=True)])

    return lanes(*(kind if kind == lanes else types.float32 for kind in kinds)), code


def _unary(build: Build) -> Any:
    return intrinsic(lambda typing, lanes: _lane_by_lane(build, lanes))


def _binary(build: Build) -> Any:
    return intrinsic(lambda typing, first, second: _lane_by_lane(build, first, second))


def _ternary(build: Build) -> Any:
    return intrinsic(lambda typing, first, second, third: _lane_by_lane(build, first, second, third))


def _constant(value: float) -> Any:
    return FLOATS([float(np.float32(value))] * STEP)


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(FLOATS, [FLOATS] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{STEP}f32")
    return builder.call(function, arguments)


def _multiply_add(builder: Any, first: Any, second: Any, addend: Any) -> Any:
    return _call(builder, "fmuladd", first, second, addend)


def _chosen(relation: str) -> Build:
    """The first where it stands in this relation to the second, and so never a first that is NaN."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(relation, a, b), a, b)


def _compared(relation: str) -> Build:
    return lambda builder, a, b: builder.bitcast(
        builder.sext(builder.fcmp_ordered(relation, a, b), INTS), FLOATS
    )


def _bitwise(join: Build) -> Build:
    def build(builder: Any, *masks: Any) -> Any:
        return builder.bitcast(join(builder, *(builder.bitcast(mask, INTS) for mask in masks)), FLOATS)

    return build


def _is_set(builder: Any, mask: Any) -> Any:
    return builder.icmp_signed("<", builder.bitcast(mask, INTS), INTS(None))


def _exp2(builder: Any, power: Any) -> Any:
    """2 ** power within 8e-5, for a power of at most 0."""
    power = _chosen(">")(builder, power, _constant(-60))
    # Adding 1.5 * 2**23 rounds to a whole number and leaves it in the low bits, ready for the exponent.
    rounded = builder.fadd(power, _constant(1.5 * 2**23))
    rest = builder.fsub(power, builder.fsub(rounded, _constant(1.5 * 2**23)))
    cubic = map(_constant, (0.0551717, 0.2426111, 0.6932610, 0.9999281))
    mantissa = reduce(lambda total, term: _multiply_add(builder, total, rest, term), cubic)
    exponent = builder.shl(builder.bitcast(rounded, INTS), INTS([23] * STEP))
    return builder.bitcast(builder.add(builder.bitcast(mantissa, INTS), exponent), FLOATS)


exp2 = _unary(_exp2)
rounded = _unary(lambda builder, lanes: _call(builder, "rint", lanes))
as_integers = _unary(lambda builder, lanes: builder.bitcast(builder.fptosi(lanes, INTS), FLOATS))  # to store
maximum, minimum = _binary(_chosen(">")), _binary(_chosen("<"))
add_scaled = _ternary(lambda builder, total, factor, lanes: _multiply_add(builder, factor, lanes, total))
where = _ternary(lambda builder, mask, first, second: builder.select(_is_set(builder, mask), first, second))


@intrinsic
def filled(typing: Any, number: Any, token: Any) -> Any:
    lanes = Lanes(len(token))

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.pack_array(builder, [_spread(builder, values[0])] * lanes.registers)

    return lanes(types.float32, token), code


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """A number with one bit for each lane of a mask."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = ir.IntType(64)(0)
        for place, register in enumerate(cgutils.unpack_tuple(builder, values[0])):
            flags = builder.zext(builder.bitcast(_is_set(builder, register), ir.IntType(STEP)), number.type)
            number = builder.or_(number, builder.shl(flags, number.type(STEP * place)))
        return number

    return types.int64(mask), code


def _define(symbol: Callable[[Any, Any], Any], build: Build) -> None:
    apply = _binary(build)

    @overload(symbol)
    def on_lanes(first, second):  # type: ignore[no-untyped-def]  # Numba compares the two signatures
        if isinstance(first, Lanes) or isinstance(second, Lanes):
            return lambda first, second: apply(first, second)
        return None


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.lt, _compared("<"))
_define(operator.gt, _compared(">"))
_define(operator.and_, _bitwise(ir.IRBuilder.and_))
_define(operator.or_, _bitwise(ir.IRBuilder.or_))
