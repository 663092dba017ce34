"""A float32 matrix row as one vector value inside Numba code.

LLVM leaves loops over short rows scalar because it cannot rule out overlap between arrays.
Loading a whole row at once makes the kernels several times faster.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class Row(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Row({width})")


@register_model(Row)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, row: Row) -> None:
        super().__init__(manager, row, ir.VectorType(_FLOAT, row.width))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, width: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    start = builder.gep(data, [builder.mul(index, index.type(width))])
    return builder.bitcast(start, ir.VectorType(_FLOAT, width).as_pointer())


@intrinsic(prefer_literal=True)
def _load(_: Any, array: Any, index: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], width.literal_value)
        return builder.load(address, align=4)

    return Row(width.literal_value)(array, types.int64, width), emit


@intrinsic
def _store(_: Any, array: Any, index: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], row.width)
        builder.store(args[2], address, align=4)

    return types.void(array, types.int64, row), emit


@intrinsic
def _total(_: Any, row: Any) -> Any:
    def emit(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT, args[0].type])
        name = f"llvm.vector.reduce.fadd.v{row.width}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [_FLOAT(0), args[0]], fastmath=("reassoc", "nsz"))

    return types.float32(row), emit


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on a row and either a row or a number."""

    @intrinsic
    def apply(_: Any, row: Any, other: Any) -> Any:
        def emit(_context: Any, builder: Any, _: Any, args: Any) -> Any:
            left, right = args
            if not isinstance(other, Row):
                one = builder.insert_element(left, right, _INT(0))
                right = builder.shuffle_vector(one, one, ir.VectorType(_INT, row.width)(None))
            return build(builder, left, right)

        return row(row, other if isinstance(other, Row) else types.float32), emit

    return apply


def _overload(symbol: Any, apply: Any) -> None:
    @overload(symbol)
    def _(row: Any, other: Any) -> Any:
        def call(row: Any, other: Any) -> Any:
            return apply(row, other)

        return call if isinstance(row, Row) else None


_overload(operator.add, _lanewise(lambda b, x, y: b.fadd(x, y, flags=("contract",))))
_overload(operator.mul, _lanewise(lambda b, x, y: b.fmul(x, y, flags=("contract",))))

load: Any = _load
store: Any = _store
total: Any = _total
equal = _lanewise(lambda b, x, y: b.uitofp(b.fcmp_ordered("==", x, y), x.type))
larger = _lanewise(  # as in torch, NaN wins
    lambda b, x, y: b.select(b.or_(b.fcmp_ordered(">", x, y), b.fcmp_unordered("uno", x, x)), x, y)
)
