"""The processor that kernels are compiled for, and cached by. NUMBA_CPU_NAME may name another."""

import re

from llvmlite import binding
from numba.core.registry import cpu_target

_DOT_PRODUCT = """
declare i32 @llvm.experimental.vector.reduce.add.v16i32(<16 x i32>)
define i32 @dot(<16 x i8> %a, <16 x i8> %b) {
  %left = sext <16 x i8> %a to <16 x i32>
  %right = sext <16 x i8> %b to <16 x i32>
  %products = mul <16 x i32> %left, %right
  %sum = call i32 @llvm.experimental.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""
_SIGNS = {"avx2": r"vpmovsx.*ymm", "dotprod": r"\bsdot\b"}


def features(triple: str, name: str, flags: str) -> frozenset[str]:
    """A processor's name implies features that its flags leave out, as they always do Arm's dot
    product. LLVM lists those nowhere, but its code for a dot product shows them."""
    listed = frozenset(flag[1:] for flag in flags.split(",") if flag.startswith("+"))
    if listed & _SIGNS.keys():
        return listed
    machine = binding.Target.from_triple(triple).create_target_machine(name, flags)
    code = machine.emit_assembly(binding.parse_assembly(_DOT_PRODUCT))
    return listed | {feature for feature, sign in _SIGNS.items() if re.search(sign, code)}


CPU_FEATURES = features(*cpu_target.target_context.codegen().magic_tuple())
