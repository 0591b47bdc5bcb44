"""A loop that works on several vectors at a time.

LLVM leaves a long body at one vector a turn, and the processor then waits on each dependent step:
tanh takes half as long again. Numba has no way to pass LLVM a hint, so the loop is built here.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mrf.runtime.jit import instruction

_BYTES_AT_ONCE = 128  # four vectors of AVX2; with more, its 16 registers overflow


@instruction
def wide_loop(typing: Any, body: Any, count: Any, carry: Any, arguments: Any) -> Any:
    """``for i in range(count): carry = body(i, carry, *arguments)``, and then the carry.

    The body is an `inline` function. The carry keeps its type. The body's numbers are taken to
    have 32 bits, or 64 if the carry has.
    """
    call = typing.resolve_function_type(body, (types.intp, carry, *arguments), {})

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = context.get_function(body, call)
        given = zip(cgutils.unpack_tuple(builder, values[3]), arguments, call.args[2:], strict=True)
        fixed = [context.cast(builder, *each) for each in given]
        slot = cgutils.alloca_once_value(builder, values[2])
        with cgutils.for_range(builder, values[1]) as loop:
            answer = compiled(builder, [loop.index, builder.load(slot), *fixed])
            builder.store(context.cast(builder, answer, call.return_type, carry), slot)
            last_block = builder.block
        if not context.enable_boundscheck:  # a checked loop cannot vectorise, and LLVM would say so
            hints = _loop_hints(builder.module, 8 * _BYTES_AT_ONCE // max(carry.bitwidth, 32))
            last_block.terminator.set_metadata("llvm.loop", hints)
        return builder.load(slot)

    return carry(body, types.intp, carry, arguments), generate


def _loop_hints(module: Any, width: int) -> Any:
    """A loop's metadata, whose first entry must be itself (LLVM's language reference)."""
    counts = {"llvm.loop.vectorize.width": width, "llvm.loop.interleave.count": 1}
    hints = [module.add_metadata([name, ir.IntType(32)(value)]) for name, value in counts.items()]
    node = ir.MDValue(module, hints, name=str(len(module.metadata)))
    node.operands = (node, *hints)
    return node
