"""A float32 matrix row as one vector value inside Numba code.

LLVM leaves loops over short rows scalar because it cannot rule out overlap between arrays.
Loading a whole row at once makes the kernels several times faster.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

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


def _spread(builder: Any, value: Any, width: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    one = builder.insert_element(ir.VectorType(_FLOAT, width)(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INT, width)(None))


def _lanewise(build: Callable[..., Any], count: int = 2) -> Any:
    """An operation on one, two or four operands. Numbers among them stand for whole rows."""

    def typed(*given: Any) -> Any:
        row = next(kind for kind in given if isinstance(kind, Row))

        def emit(_context: Any, builder: Any, _: Any, args: Any) -> Any:
            return build(builder, *(_spread(builder, value, row.width) for value in args))

        return row(*(kind if isinstance(kind, Row) else types.float32 for kind in given)), emit

    forms = {
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a, b),
        4: lambda _, a, b, c, d: typed(a, b, c, d),
    }
    return intrinsic(forms[count])


def _arithmetic(symbol: Any, name: str) -> None:
    @type_callable(symbol)
    def _(_context: Any) -> Any:
        def kind(left: Any, right: Any) -> Any:
            return next((side for side in (left, right) if isinstance(side, Row)), None)

        return kind

    @lower_builtin(symbol, Row, Row)
    @lower_builtin(symbol, Row, types.Number)
    @lower_builtin(symbol, types.Number, Row)
    def _(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            value if isinstance(kind, Row) else context.cast(builder, value, kind, types.float32)
            for value, kind in zip(args, signature.args, strict=True)
        ]
        rows = [_spread(builder, value, signature.return_type.width) for value in values]
        return getattr(builder, name)(*rows, flags=("contract",))


def _sqrt(builder: Any, x: Any) -> Any:
    kind, name = ir.FunctionType(x.type, [x.type]), f"llvm.sqrt.v{x.type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])


def _exp(builder: Any, x: Any) -> Any:
    """2ⁿ·eʳ with |r| ≤ ln 2 / 2, and eʳ by its series. It levels off beyond ±87."""
    b, whole = builder, ir.VectorType(_INT, x.type.count)

    def fma(left: Any, factor: Any, right: Any) -> Any:
        return b.fadd(b.fmul(left, factor, flags=("contract",)), right, flags=("contract",))

    def all_(value: float, kind: Any = x.type) -> Any:
        return kind([value] * kind.count)

    for test, bound in (("<", all_(-87.0)), (">", all_(87.0))):
        x = b.select(b.fcmp_ordered(test, x, bound), bound, x)
    number = b.select(b.fcmp_ordered("ord", x, x), x, all_(0.0))
    biased = b.fptosi(fma(number, all_(1 / math.log(2)), all_(127.5)), whole)
    n = b.sitofp(b.sub(biased, all_(127, whole)), x.type)
    rest = fma(n, all_(0.693359375 - math.log(2)), fma(n, all_(-0.693359375), x))
    series = all_(1 / math.factorial(7))
    for power in range(6, -1, -1):
        series = fma(series, rest, all_(1 / math.factorial(power)))
    return b.fmul(series, b.bitcast(b.shl(biased, all_(23, whole)), x.type), flags=("contract",))


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")

load: Any = _load
store: Any = _store
total: Any = _total
sqrt, exp = _lanewise(_sqrt, 1), _lanewise(_exp, 1)
larger = _lanewise(  # as in torch, NaN wins
    lambda b, x, y: b.select(b.or_(b.fcmp_ordered(">", x, y), b.fcmp_unordered("uno", x, x)), x, y)
)
# if_above(x, y, then, otherwise)
if_above = _lanewise(lambda b, x, y, yes, no: b.select(b.fcmp_ordered(">", x, y), yes, no), 4)
