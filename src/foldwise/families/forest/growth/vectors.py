"""Three loops written as portable LLVM vectors, because Numba leaves them scalar."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from foldwise.families.forest.growth.records import FEW

LANES = 8
_INT, _FLOAT = ir.IntType(32), ir.DoubleType()


def _data(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    """A pointer to the first item of a contiguous array argument."""
    return context.make_array(signature.args[position])(context, builder, arguments[position]).data


def _load(builder: Any, pointer: Any, kind: Any, count: int) -> Any:
    return builder.load(builder.bitcast(pointer, ir.VectorType(kind, count).as_pointer()), align=4)


def _repeat(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, count)(None))


@intrinsic  # type: ignore[untyped-decorator]
def count_below(typing_context: Any, keys: Any, key: Any) -> Any:
    """`(keys[:FEW] < key).sum()`, for uint32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = _load(builder, _data(context, builder, signature, arguments, 0), _INT, FEW)
        below = builder.icmp_unsigned("<", loaded, _repeat(builder, arguments[1], FEW))
        return builder.zext(builder.ctpop(builder.bitcast(below, ir.IntType(FEW))), ir.IntType(64))

    return types.uint64(keys, types.uint32), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_pair(typing_context: Any, sums: Any, to: Any, pairs: Any, at: Any) -> Any:
    """`sums[to] += pairs[at]`, for rows of two floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = ir.VectorType(_FLOAT, 2).as_pointer()
        target, source = (
            builder.gep(
                builder.bitcast(_data(context, builder, signature, arguments, position), pair),
                [arguments[position + 1]],
            )
            for position in (0, 2)
        )
        total = builder.fadd(builder.load(target, align=8), builder.load(source, align=8))
        builder.store(total, target, align=8)
        return context.get_dummy_value()

    return types.none(sums, types.int64, pairs, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def best_of_cuts(
    typing_context: Any, ranks: Any, pairs: Any, first: Any, count: Any,
    total: Any, least_weight: Any, least_rows: Any,
) -> Any:  # fmt: skip
    """The greatest `s^2 / (w * (total - w))` of the cuts at `ranks[first : first + LANES]`, or -1.

    `w` and `s` add up those of the first `count` pairs whose rank is at most the cut. A cut counts
    if it leaves `least_weight` and `least_rows` on each side.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        ranks, pairs = (_data(context, builder, signature, arguments, at) for at in (0, 1))
        first, count, total, least_weight, least_rows = arguments[2:]
        cuts = _load(builder, builder.gep(ranks, [first]), _INT, LANES)
        floats, integers = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)
        sums = [
            cgutils.alloca_once_value(builder, kind(None)) for kind in (floats, floats, integers)
        ]
        with cgutils.for_range(builder, count) as loop:
            rank = builder.load(builder.gep(ranks, [loop.index]))
            left = builder.icmp_unsigned("<=", _repeat(builder, rank, LANES), cuts)
            pair = builder.gep(pairs, [builder.add(loop.index, loop.index)])
            terms = builder.load(pair), builder.load(builder.gep(pair, [_INT(1)])), _INT(1)
            for own, term, add in zip(
                sums, terms, (builder.fadd, builder.fadd, builder.add), strict=True
            ):
                before = builder.load(own)
                builder.store(
                    builder.select(left, add(before, _repeat(builder, term, LANES)), before), own
                )
        w, s, rows = map(builder.load, sums)
        other_w = builder.fsub(_repeat(builder, total, LANES), w)
        other_rows = builder.sub(_repeat(builder, builder.trunc(count, _INT), LANES), rows)
        gains = builder.fdiv(builder.fmul(s, s), builder.fmul(w, other_w))
        for side_w, side_rows in ((w, rows), (other_w, other_rows)):
            heavy = builder.fcmp_ordered(">=", side_w, _repeat(builder, least_weight, LANES))
            large = builder.icmp_signed(">=", side_rows, _repeat(builder, least_rows, LANES))
            gains = builder.select(builder.and_(heavy, large), gains, floats([-1.0] * LANES))
        name = f"llvm.vector.reduce.fmax.v{LANES}f64"
        largest = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_FLOAT, [floats]), name
        )
        return builder.call(largest, [gains], fastmath=("nnan",))

    numbers = types.int64, types.int64, types.float64, types.float64, types.int32
    return types.float64(ranks, pairs, *numbers), generate
