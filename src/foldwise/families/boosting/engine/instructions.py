"""Processor instructions that Numba has no name for. LLVM gives them on every platform."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Of `array[index]`, which are the first two arguments. The array is a contiguous vector."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [index])


@intrinsic
def add_and_count(typing: Any, cells: Any, index: Any, amount: Any) -> Any:
    """`cells[index] += amount` and `cells[index + 1] += 1`, at the price of one addition."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pair = ir.VectorType(_WORD, 2)
        address = builder.bitcast(_address(context, builder, signature, args), pair.as_pointer())
        step = builder.insert_element(ir.Constant(pair, [0, 1]), args[2], ir.IntType(32)(0))
        builder.store(builder.add(builder.load(address, align=8), step), address, align=8)

    return types.void(cells, index, types.int64), build


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring `array[index]` into the cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, signature, args), pointer)
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # To read, to keep, data.

    return types.void(array, index), build


@intrinsic
def atomic_read(typing: Any, words: Any, index: Any) -> Any:
    """`words[index]`. All that its writer did before writing it can be seen afterwards."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load_atomic(address, "acquire", 8, typ=_WORD)

    return types.int64(words, index), build


def _atomic(operation: str) -> Any:
    def update(typing: Any, words: Any, index: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, signature, args)
            return builder.atomic_rmw(operation, address, args[2], "acq_rel")

        return types.int64(words, index, types.int64), build

    return intrinsic(update)


# Each changes `words[index]` in one indivisible step, and returns its old value.
atomic_add, atomic_max = _atomic("add"), _atomic("max")
