"""Splits a graph over two CPU devices, and shows what each one runs.

python examples/devices.py
"""

import tensorrill as tf


def main() -> None:
    with tf.device("/cpu:0"):
        x = tf.placeholder(tf.float32, [1, 2], name="x")
        squares = tf.square(x, name="squares")
        tf.exp(x, name="never_needed")
    with tf.device("/cpu:1"):
        total = tf.matmul(squares, squares, transpose_b=True, name="total")

    options, metadata = tf.RunOptions(output_partition_graphs=True), tf.RunMetadata()
    with tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        print("total:", session.run(total, {x: [[1, 2]]}, options, metadata).item())
    for partition in metadata.partition_graphs:
        print(partition.node[0].device, "runs", ", ".join(node.op for node in partition.node))


if __name__ == "__main__":
    main()
