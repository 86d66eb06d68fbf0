"""Answers requests from several threads with one session, and counts them in a variable.

python examples/shared_session.py
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import tensorrill as tf


def main() -> None:
    table = tf.nn.l2_normalize(tf.get_variable("table", [1000, 64]), axis=1)
    query = tf.placeholder(tf.int32, [None])
    nearest = tf.argmax(tf.matmul(tf.gather(table, query), table, transpose_b=True), axis=1)
    served = tf.Variable(0)
    count = tf.assign_add(served, tf.size(query))

    with tf.Session() as session, ThreadPoolExecutor(4) as pool:
        session.run(tf.global_variables_initializer())
        requests = np.array_split(np.arange(1000), 37)
        answers = np.concatenate(
            list(pool.map(lambda ids: session.run([nearest, count], {query: ids})[0], requests))
        )
        print(f"{np.sum(answers == np.arange(1000))} of {session.run(served)} rows are nearest to themselves")


if __name__ == "__main__":
    main()
