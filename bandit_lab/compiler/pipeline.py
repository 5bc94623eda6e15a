"""A pipeline for numba that optimises a function together with its helpers, and not each helper before that.

On its own a helper cannot know that its loop is short, and LLVM never unrolls a loop for a second time.
"""

from typing import Any

from numba import config
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NopythonTypeInference


@register_pass(mutates_CFG=True, analysis_only=False)
class _InferTypes(NopythonTypeInference):
    """Inferring a function's types compiles all that it calls."""

    _name = "infer_types_without_optimising"

    def run_pass(self, state: Any) -> bool:
        settings = vars(config)
        level, settings["OPT"] = settings["OPT"], type(settings["OPT"])(0)
        try:
            return super().run_pass(state)
        finally:
            settings["OPT"] = level


class OptimisedOnce(CompilerBase):
    def define_pipelines(self) -> list:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_InferTypes if step is NopythonTypeInference else step, name) for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
