"""Large blocks are shared between runs of different sizes."""

import sys

import numpy as np
import pytest

import tensorrill as tf
from test_threads import run_script


def test_results_that_are_kept_never_overlap(session):
    size, value = tf.placeholder(tf.int32, []), tf.placeholder(tf.int32, [])
    filled, random, kept = tf.fill([size], value), np.random.default_rng(0), {}
    for n in range(600):
        kept[random.integers(40)] = n, session.run(filled, {size: 2 ** random.uniform(15, 20) // 1, value: n})
        if n % 50 == 49:
            assert all((result == expected).all() for expected, result in kept.values())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_runs_that_take_turns_share_their_memory():
    output = run_script("""
        def resident_mib():
            with open("/proc/self/statm") as pages:
                return int(pages.read().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20

        x, session = tf.placeholder(tf.float32, []), tf.Session()
        session.run(x + 1, {x: 1})
        before = resident_mib()
        for mib in (24, 32, 48, 16, 40):
            assert session.run(tf.reduce_max(tf.fill([mib << 18], x)), {x: mib}) == mib
        print(resident_mib() - before)
    """)
    assert int(output) < 80  # The largest takes 48 MiB, and all together 160.
