"""One step of a scan in SIMD instructions: an 8-bit query times a block of 8-bit rows, and the bounds that follow.

In a plain loop, each row ends in a horizontal sum across the register, which costs more than its multiplications.
Here each row has a 16-bit lane of its own, so no such sum is needed.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

LANES = 96  # The rows in a block. Their totals fill six of AVX2's sixteen registers.
STAGE = 32  # The factors that are read at once.
ZERO_CODE = 128  # A row's codes are stored unsigned, as x86 multiplies unsigned bytes by signed ones.
_GROUP = 16  # The lanes of one register.


def tighten(
    codes: NDArray[np.uint8],
    rests: NDArray[np.uint8],
    place: int,
    queries: NDArray[np.int8],
    query: int,
    sums: NDArray[np.float32],
    step: float,
    rest: float,
    floor: float,
) -> bool:
    """Add `step` times one stage's dot products to `sums`, and say whether any bound is above `floor`.

    `place` and `query` number a stage of a block and of a query. A bound is the sum, plus `rest` times the row's rest.
    Each dot product, and each sum of two neighbouring products, must fit 16 bits. Compiled, this becomes `_emit`.
    """
    block, pairs = codes.reshape(-1, STAGE // 2, LANES, 2)[place], queries.reshape(-1, STAGE // 2, 2)[query]
    sums += np.einsum("plf,pf->l", block.astype(np.int32) - ZERO_CODE, pairs).astype(np.float32) * step
    return bool((sums + rests.reshape(-1, LANES)[place] * rest > floor).any())


def _integers(bits: int, length: int = _GROUP) -> Any:
    return ir.VectorType(ir.IntType(bits), length)


def _has_avx2(context: Any) -> bool:
    return "+avx2" in context.codegen().magic_tuple()[2]


def _emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    codes, rests, queries, sums = (
        context.make_array(signature.args[n])(context, builder, arguments[n]).data for n in (0, 1, 3, 5)
    )
    _, _, place, _, query, _, step, rest, floor = arguments
    floats, pairs, words = ir.VectorType(ir.FloatType(), _GROUP), _integers(8, 2 * _GROUP), _integers(16)

    def start_of(array: Any, index: Any, size: int, element: Any) -> Any:
        return builder.bitcast(builder.gep(array, [builder.mul(index, index.type(size))]), element.as_pointer())

    def at(start: Any, index: int) -> Any:
        return builder.gep(start, [place.type(index)])

    def call(name: str, result: Any, *values: Any) -> Any:
        shape = ir.FunctionType(result, [value.type for value in values])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    def pick(vector: Any, places: list[int]) -> Any:
        return builder.shuffle_vector(vector, vector, _integers(32, len(places))(places))

    def spread(value: Any) -> Any:
        return pick(builder.insert_element(ir.VectorType(value.type, 1)(None), value, place.type(0)), [0] * _GROUP)

    def multiply_pairs(unsigned: Any, signed: Any) -> Any:
        if _has_avx2(context):
            return call("llvm.x86.avx2.pmadd.ub.sw", words, unsigned, signed)
        wide = _integers(16, 2 * _GROUP)
        products = builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide))
        return builder.add(*(pick(products, list(range(side, 2 * _GROUP, 2))) for side in (0, 1)))

    # Totals wrap around, which does no harm, since each ends within range once the zero code's share is taken off.
    whole_query = builder.load(start_of(queries, query, STAGE, _integers(8, STAGE)), align=1)
    query_sum = call(
        f"llvm.vector.reduce.add.v{STAGE}i16", words.element, builder.sext(whole_query, _integers(16, STAGE))
    )
    opening = spread(builder.mul(query_sum, words.element(-ZERO_CODE)))
    totals = [cgutils.alloca_once_value(builder, opening) for _ in range(LANES // _GROUP)]
    block, own = start_of(codes, place, STAGE * LANES, pairs), start_of(queries, query, STAGE, words.element)
    with cgutils.for_range(builder, place.type(STAGE // 2)) as pair:
        query_pairs = builder.bitcast(spread(builder.load(builder.gep(own, [pair.index]), align=1)), pairs)
        row = builder.gep(block, [builder.mul(pair.index, place.type(len(totals)))])
        for group, total in enumerate(totals):
            products = multiply_pairs(builder.load(at(row, group), align=1), query_pairs)
            builder.store(builder.add(builder.load(total), products), total)

    own_sums, own_rests = builder.bitcast(sums, floats.as_pointer()), start_of(rests, place, LANES, _integers(8))
    multiply_add, is_above = f"llvm.fmuladd.v{_GROUP}f32", _integers(1)(None)
    for group, total in enumerate(totals):
        dots, before = builder.sitofp(builder.load(total), floats), builder.load(at(own_sums, group), align=4)
        builder.store(after := call(multiply_add, floats, dots, spread(step), before), at(own_sums, group), align=4)
        lengths = builder.uitofp(builder.load(at(own_rests, group), align=1), floats)
        bounds = call(multiply_add, floats, lengths, spread(rest), after)
        is_above = builder.or_(is_above, builder.fcmp_ordered(">", bounds, spread(floor)))
    return call(f"llvm.vector.reduce.or.v{_GROUP}i1", is_above.type.element, is_above)


_INDEX, _NUMBERS = types.int64, (types.float32,) * 3
type_callable(tighten)(
    lambda _: (
        lambda codes, rests, place, queries, query, sums, step, rest, floor: types.boolean(
            codes, rests, _INDEX, queries, _INDEX, sums, *_NUMBERS
        )
    )
)
lower_builtin(tighten, types.Array, types.Array, _INDEX, types.Array, _INDEX, types.Array, *_NUMBERS)(_emit)
