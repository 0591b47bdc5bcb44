"""Sixteen float32 values as one Numba value, so that a kernel can keep its sums in registers.

LLVM vectorises a plain loop but leaves its partial sums in memory, which makes a small matrix
product several times slower than the hardware allows. It splits these vectors to fit any CPU.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from mrf.arrays import aligned
from mrf.checks import Array
from mrf.runtime.jit import instruction

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_zeros(*shape: int) -> Array:
    """A float32 array that starts on a cache line, with space for one more vector after its end."""
    size = math.prod(shape)
    buffer = aligned(size + LANES, np.float32)
    buffer[:] = 0
    return buffer[:size].reshape(shape)


def aligned_copy(values: Array) -> Array:
    """A copy in `aligned_zeros`."""
    copy = aligned_zeros(*values.shape)
    copy[...] = values
    return copy


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where a flat index points. Like Numba's own indexing, it obeys NUMBA_BOUNDSCHECK."""
    if (signature.args[0].dtype, signature.args[0].layout) != (types.float32, "C"):
        raise TypeError(f"lanes need a C-ordered float32 array, not {signature.args[0]}")
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    if context.enable_boundscheck:
        with builder.if_then(builder.icmp_unsigned(">=", arguments[1], array.nitems)):
            context.call_conv.return_user_exc(builder, IndexError, ("index is out of bounds",))
    return builder.gep(array.data, [arguments[1]])


def _repeat(builder: Any, scalar: Any) -> Any:
    vector = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), LANES)(None))


@instruction
def load(typing: Any, array: Any, index: Any) -> Any:
    """The values of a C-ordered float32 array from a flat index on.

    Only an array from `aligned_zeros` may be touched less than a vector from its end.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _lanes(array, types.intp), generate


@instruction
def store(typing: Any, array: Any, index: Any, values: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.none(array, types.intp, _lanes), generate


@instruction
def spread(typing: Any, array: Any, index: Any) -> Any:
    """The value at a flat index, in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, arguments)))

    return _lanes(array, types.intp), generate


@instruction
def splat(typing: Any, value: Any) -> Any:
    """A number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0])

    return _lanes(types.float32), generate


@instruction
def maximum(typing: Any, left: Any, right: Any) -> Any:
    """The larger value in each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _lanes(_lanes, _lanes), generate


def _define(operation: Callable[[Any, Any], Any], opcode: str) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, opcode)(*arguments, flags=("contract",))

    @type_callable(operation)
    def typer(context: Any) -> Any:
        return lambda left, right: _lanes if left == right == _lanes else None

    lower_builtin(operation, _Lanes, _Lanes)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
