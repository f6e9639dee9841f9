"""The one compilation policy: lazy, free of the GIL, and cached on disk where that is possible."""

import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, overload

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from foldwise.runtime import progress

_Function = TypeVar("_Function", bound=Callable[..., Any])


@overload
def kernel(function: _Function, /) -> _Function: ...
@overload
def kernel(
    *,
    inner: bool = False,
    fastmath: tuple[str, ...] = (),
    allocates: bool = True,
    whole_folder: bool = False,
) -> Callable[[_Function], _Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    inner: bool = False,
    fastmath: tuple[str, ...] = (),
    allocates: bool = True,
    whole_folder: bool = False,
) -> Any:
    """Compile a function on its first call.

    An `inner` function is called by kernels only, and is inlined into them. It must be in their
    file, because the cache notices changes in a kernel's own file alone. With `whole_folder`, it
    notices those in the files beside it too. `fastmath` names the single LLVM flags that a loop
    needs, such as "reassoc". Without `allocates`, a function can make no array, and counts no
    references: threads that share arrays would otherwise wait on each other's counts.
    """
    options = {"error_model": "numpy", "fastmath": set(fastmath) or False, "_nrt": allocates}

    def decorate(function: Any) -> Any:
        if inner:
            return register_jitable(forceinline=True, **options)(function)
        if whole_folder:  # The cache's files are named after the function.
            function.__qualname__ += "_" + _folder_digest(function)
        compiled = numba.njit(nogil=True, no_cfunc_wrapper=True, **options)(function)
        try:
            compiled.enable_caching()
        except RuntimeError:  # No cache folder is writable.
            _notice.cached = False
        return compiled

    return decorate if function is None else decorate(function)


def pasted(function: _Function) -> _Function:
    """Copy a function's source into the one kernel that calls it.

    An `inner` function is optimised again in each caller above it. This spares one such pass over
    all that the function calls.
    """
    return numba.njit(inline="always")(function)


def start_numba() -> None:
    """Load Numba's own tables, which the first kernel would otherwise wait for."""
    with global_compiler_lock:
        cpu_target.target_context.refresh()


def _folder_digest(function: Any) -> str:
    sources = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    return f"{zlib.crc32(b''.join(source.read_bytes() for source in sources)):08x}"


class _CompileNotice(event.Listener):
    """Explains the pause, once. Numba raises this event only when its cache has no answer."""

    def __init__(self) -> None:
        self.cached = True
        self.shown = False

    def on_start(self, compile_event: Any) -> None:
        module = compile_event.data["dispatcher"].py_func.__module__ or ""
        if self.shown or sys.stderr is None or not module.startswith("foldwise."):
            return
        self.shown = True
        outlook = (
            "The result is kept, and only another kind of model or table compiles more."
            if self.cached
            else "Set NUMBA_CACHE_DIR to a writable folder, where the result can be kept."
        )
        notice = f"foldwise: compiling for this machine (some seconds). {outlook}\n"
        print(
            progress.wording(notice), end="", file=sys.stderr
        )  # In one piece, as other threads write too.

    def on_end(self, compile_event: Any) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
