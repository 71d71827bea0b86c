"""How the inner loops are compiled."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from numba import config, njit, types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiled once and kept on disk: beside the source or, where that is read-only, in the user's cache."""
    return njit(cache=True, nogil=True, fastmath=True, error_model="numpy")(function)


def leaf(function: Function) -> Function:
    """A kernel that makes no array. It counts no references, which is most of the cost of a call."""
    return njit(cache=True, nogil=True, fastmath=True, error_model="numpy", _nrt=False)(function)


@intrinsic
def bit_count(_typing: Any, value: Any) -> Any:
    """The number of set bits, as one instruction."""
    assert isinstance(value, types.Integer)
    return value(value), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


def on_threads(work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """For short kernels that share large arrays, and so must stay in this process."""
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(config.NUMBA_NUM_THREADS) as pool:
        return list(pool.map(work, items))
