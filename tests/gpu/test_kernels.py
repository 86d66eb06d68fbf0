"""Every GPU kernel against the CPU's."""

import numpy as np
import pytest

import derivatives
import tensorrill as tf
from gpu.cases import CASES
from gpu.harness import build_on_gpu, compare_with_cpu, device_of, run_and_locate
from tensorrill import _core

TOLERANCES = {np.float32: 1e-4, np.float64: 1e-10}


@pytest.mark.parametrize("name", CASES)
def test_kernel_matches_the_cpus(name):
    build, inputs, dtype, gradients, on_host = CASES[name]
    compare_with_cpu(build, inputs, dtype, TOLERANCES[dtype], gradients, may_use_host=on_host)


def test_every_gpu_kernel_has_a_case():
    placed = set()
    for name, (build, inputs, dtype, gradients, _) in CASES.items():
        if name.endswith("float32"):
            with tf.Graph().as_default(), tf.Session() as session:
                outputs, feed = build_on_gpu(build, inputs, dtype, gradients)
                session.run(tf.global_variables_initializer())
                placed |= {n.op for n in run_and_locate(session, outputs, feed)[1] if device_of(n) == "GPU:0"}
    # Plans drop these three, and `_Fused` forms later.
    placed |= {"Identity", "Snapshot", "StopGradient", "_Fused"}
    assert " ".join(sorted(set(filter(_core.has_gpu_kernel, _core.op_types())) - placed)) == ""


ON_GPU = [case for case in derivatives.all_cases() if any(map(_core.has_gpu_kernel, case.ops))]


@pytest.mark.parametrize("case", ON_GPU, ids=lambda case: "+".join(case.ops))
def test_derivatives_match_the_cpus(case):
    compare_with_cpu(lambda *xs: case.build(tf, *xs), case.inputs, np.float64, case.tolerance / 100)
