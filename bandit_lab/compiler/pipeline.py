"""Has numba optimise a loop together with its helpers, once, and make machine code only of the whole.

Left alone, numba optimises each helper and compiles it to machine code that never runs, since a caller links in the
helper's LLVM code. That is half of a compilation. It also costs speed: on its own a helper cannot know that its loop is
short, and LLVM never unrolls a loop for a second time. numba has no switch for this, so private methods are overridden.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

_PYTHON_WRAPPER, _ENVIRONMENT = "_ZN7cpython", "_ZN08NumbaEnv"


class _Library(JITCodeLibrary):
    _final_module: Any
    _codegen: Any
    _is_helper = False
    """A library that is read from the disk cache is never optimised, and so never counts as one."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        self._is_helper = not any(each.name.startswith(_PYTHON_WRAPPER) for each in self._final_module.functions)
        if not self._is_helper:
            super()._optimize_functions(self._final_module)
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._is_helper:
            super()._finalize_final_module()
            return
        self._finalize_dynamic_globals()
        # numba goes on to store a pointer in each function's environment variable, so those must exist.
        names = (each.name for each in self._final_module.global_variables if each.name.startswith(_ENVIRONMENT))
        variables = "".join(f'@"{name}" = common global ptr null\n' for name in names)
        self._codegen._add_module(binding.parse_assembly(variables))
        self._finalized = True


@contextlib.contextmanager
def optimising_once() -> Iterator[None]:
    codegen: Any = cpu_target.target_context.codegen()
    with global_compiler_lock:
        cpu_target.target_context.refresh()  # This builds numba's runtime, which needs its machine code.
        usual, codegen._library_class = codegen._library_class, _Library
        try:
            yield
        finally:
            codegen._library_class = usual
