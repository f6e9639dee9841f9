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


def _left_totals(builder: Any, ranks_of: Any, pairs: Any, count: Any, cuts: Any) -> list[Any]:
    """In each lane: the two sums of the pairs whose rank is at most the cut, and their number."""
    kinds = [ir.VectorType(kind, LANES) for kind in (_FLOAT, _FLOAT, _INT)]
    sums = [cgutils.alloca_once_value(builder, kind(None)) for kind in kinds]
    with cgutils.for_range(builder, count) as row:
        left = builder.icmp_unsigned("<=", ranks_of(row.index), cuts)
        pair = builder.gep(pairs, [builder.add(row.index, row.index)])
        terms = builder.load(pair), builder.load(builder.gep(pair, [_INT(1)])), _INT(1)
        for own, term in zip(sums, terms, strict=True):
            add = builder.add if term.type == _INT else builder.fadd
            before = builder.load(own)
            after = add(before, _repeat(builder, term, LANES))
            builder.store(builder.select(left, after, before), own)
    return [builder.load(own) for own in sums]


@intrinsic  # type: ignore[untyped-decorator]
def raise_gains(
    typing_context: Any, gains: Any, ranks: Any, pairs: Any, count: Any,
    total: Any, least_weight: Any, least_rows: Any,
) -> Any:  # fmt: skip
    """Raise each of `gains[:LANES]` to its column's greatest `s^2 / (w * (total - w))`.

    `ranks` is (rows, LANES). Each of the first `count` rows gives a cut, for which `w` and `s` add
    up the pairs of no higher rank. It must leave `least_weight` and `least_rows` on each side.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gains, ranks, pairs = (_data(context, builder, signature, arguments, at) for at in range(3))
        count = arguments[3]
        total, least_weight, least_rows, all_rows = (
            _repeat(builder, number, LANES)
            for number in (*arguments[4:], builder.trunc(count, _INT))
        )
        gains = builder.bitcast(gains, ir.VectorType(_FLOAT, LANES).as_pointer())

        def ranks_of(row: Any) -> Any:
            first = builder.gep(ranks, [builder.mul(row, row.type(LANES))])
            return _load(builder, first, _INT, LANES)

        with cgutils.for_range(builder, count) as cut:
            w, s, rows = _left_totals(builder, ranks_of, pairs, count, ranks_of(cut.index))
            other_w, other_rows = builder.fsub(total, w), builder.sub(all_rows, rows)
            gain = builder.fdiv(builder.fmul(s, s), builder.fmul(w, other_w))
            best = builder.load(gains, align=8)
            wins = builder.fcmp_ordered(">", gain, best)
            for side_w, side_rows in ((w, rows), (other_w, other_rows)):
                wins = builder.and_(wins, builder.fcmp_ordered(">=", side_w, least_weight))
                wins = builder.and_(wins, builder.icmp_signed(">=", side_rows, least_rows))
            builder.store(builder.select(wins, gain, best), gains, align=8)
        return context.get_dummy_value()

    numbers = types.int64, types.float64, types.float64, types.int32
    return types.none(gains, ranks, pairs, *numbers), generate
