"""A TensorFlow 1.x program that trains a small convolutional network to read seven-segment digits.

It draws its own pictures, so it downloads nothing. Run it unchanged with:
    tensorrill run examples/train_digits.py
"""

import numpy as np
import tensorflow as tf

SIDE = 24
STEPS, BATCH = 600, 64
# The ends of each segment, in a box one unit wide and two high, and the segments that each digit lights.
SEGMENTS = np.array(
    [(0, 0, 1, 0), (1, 0, 1, 1), (1, 1, 1, 2), (0, 2, 1, 2), (0, 1, 0, 2), (0, 0, 0, 1), (0, 1, 1, 1)]
)
DIGITS = ["012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356"]


def draw(count: int, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
    """Noisy pictures of digits, each with its own size, slant and position, and their labels."""
    labels = random.randint(10, size=count)
    pictures = random.normal(0, 0.25, (count, SIDE, SIDE, 1)).astype(np.float32)
    along = np.linspace(0, 1, 12)[:, np.newaxis, np.newaxis]
    for picture, label in zip(pictures, labels, strict=True):
        lit = SEGMENTS[list(map(int, DIGITS[label]))]
        x, y = np.moveaxis(lit[:, :2] + along * (lit[:, 2:] - lit[:, :2]) - (0.5, 1), -1, 0)
        (width, height), slant = random.uniform(6, 9, 2), random.uniform(-2, 2)
        column, row = random.uniform(10, 14, 2)
        picture[(row + height * y).astype(int), (column + width * x + slant * y).astype(int)] += 1
    return pictures, labels


def network(x: tf.Tensor) -> tf.Tensor:
    for layer, channels in enumerate((16, 32, 32)):
        with tf.variable_scope(f"conv{layer}"):
            kernel = tf.get_variable("kernel", [3, 3, x.shape[-1], channels])
            bias = tf.get_variable("bias", [channels], initializer=tf.zeros_initializer())
        x = tf.nn.relu(tf.nn.conv2d(x, kernel, [1, 1, 1, 1], "SAME") + bias)
        x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    features = tf.reshape(x, [-1, 3 * 3 * 32])
    return tf.matmul(features, tf.get_variable("readout", [features.shape[-1], 10]))


def main() -> None:
    random = np.random.RandomState(0)
    (train_x, train_y), (test_x, test_y) = draw(6000, random), draw(1000, random)

    tf.set_random_seed(0)
    pictures, labels = tf.placeholder(tf.float32, [None, SIDE, SIDE, 1]), tf.placeholder(tf.int64, [None])
    logits = network(pictures)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train = tf.train.AdamOptimizer(3e-3).minimize(loss)
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(logits, 1), labels), tf.float32))

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(1, STEPS + 1):
            batch = random.randint(len(train_y), size=BATCH)
            value, _ = session.run([loss, train], {pictures: train_x[batch], labels: train_y[batch]})
            if step == 1 or step % 100 == 0:
                print(f"step {step:3} of {STEPS}: loss {value:.3f}", flush=True)
        held_out = session.run(accuracy, {pictures: test_x, labels: test_y})
    print(f"held-out accuracy: {held_out:.1%}")


if __name__ == "__main__":
    main()
