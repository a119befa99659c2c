"""A numba type for one sum at LANES points, held in the processor's vector registers.

A loop over an array would store the running sum after every term. LLVM splits these wide vectors into
whatever registers the processor has. A tile is an array of shape (slots, LANES).
"""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.datamodel.manager import DataModelManager
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, models, register_model

LANES = 32
VECTOR = ir.VectorType(ir.DoubleType(), LANES)

Intrinsic = tuple[Signature, Callable[..., ir.Value]]
"""The types of an operation, and the function that writes its machine code."""


class Lanes(types.Type):
    """LANES float64 values."""

    def __init__(self) -> None:
        super().__init__(name="Lanes")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    """Holds `Lanes` as an LLVM vector."""

    def __init__(self, manager: DataModelManager, lanes: Lanes) -> None:
        super().__init__(manager, lanes, VECTOR)


def _repeated(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    single = builder.insert_element(VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


def _row(
    context: BaseContext, builder: ir.IRBuilder, tile_type: types.Type, tile: ir.Value, slot: ir.Value
) -> ir.Value:
    data = context.make_array(tile_type)(context, builder, tile).data
    return builder.gep(builder.bitcast(data, VECTOR.as_pointer()), [slot])


@intrinsic
def zeros(typing: Context) -> Intrinsic:
    """An empty sum."""
    return Lanes()(), lambda *_: VECTOR(None)


@intrinsic
def add_bias(typing: Context, total: types.Type, bias: types.Type) -> Intrinsic:
    """total + bias."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        return builder.fadd(values[0], _repeated(builder, values[1]))

    return Lanes()(total, types.float64), generate


@intrinsic
def add_product(
    typing: Context, total: types.Type, weight: types.Type, tile: types.Type, slot: types.Type
) -> Intrinsic:
    """total + weight * tile[slot], rounded twice as in the layer-by-layer pass."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        row = builder.load(_row(context, builder, tile, values[2], values[3]), align=8)
        return builder.fadd(values[0], builder.fmul(_repeated(builder, values[1]), row))

    return Lanes()(total, types.float64, tile, types.intp), generate


@intrinsic
def store(
    typing: Context, total: types.Type, floor: types.Type, tile: types.Type, slot: types.Type
) -> Intrinsic:
    """tile[slot] = max(total, floor), keeping NaN."""

    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: Sequence[ir.Value]
    ) -> ir.Value:
        floors = _repeated(builder, values[1])
        clipped = builder.select(builder.fcmp_ordered("<", values[0], floors), floors, values[0])
        builder.store(clipped, _row(context, builder, tile, values[2], values[3]), align=8)
        return context.get_dummy_value()

    return types.none(total, types.float64, tile, types.intp), generate
