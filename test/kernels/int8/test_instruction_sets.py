"""Every x86 instruction set gives the twins' bytes. `make test-arm` checks Arm's."""

import os
import platform
import subprocess
import sys

import pytest

from test.checkout import ROOT
from wiry_detector.kernels.int8.instructions import ARM_DOT, CHOSEN, INSTRUCTION_SETS
from wiry_detector.kernels.processor import CPU_FEATURES, features

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 processor")


@pytest.mark.parametrize("other", [one for one in INSTRUCTION_SETS if one not in (CHOSEN, ARM_DOT)])
def test_another_instruction_set_equals_the_twins(other):
    needs = set(other.needs.split())
    flags = ",".join("+" + flag for flag in sorted({"sse2", *needs} & CPU_FEATURES))
    lacking = needs if needs - CPU_FEATURES else ()
    if lacking == {"avx2"}:
        pytest.skip("AVX2's instructions have no stand-ins")
    command = [sys.executable, "-m", "test.kernels.int8.other_processor", *lacking]
    variables = os.environ | {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": flags}
    result = subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)
    assert result.stdout.strip() == other.name, result.stderr


def test_a_processors_name_alone_gives_its_features():
    triple = "x86_64-unknown-linux-gnu"
    assert "avx2" in features(triple, "haswell", "")
    assert "avx2" not in features(triple, "haswell", "-avx2") | features(triple, "ivybridge", "")
