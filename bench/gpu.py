"""Times tensorrill beside eager PyTorch on a GPU, and prints a Markdown table.

Both compute in float32 without TF32, from the same weights. A call takes and returns NumPy arrays.
"""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as functional

import tensorrill as tf
from timing import duration, fastest_seconds

Call = Callable[[], np.ndarray]
CLASSES = 10
EPSILON = 1e-3
TOLERANCE = 1e-3
ROUNDS = 5


class Layers:
    """What the models are written in. Each runtime draws the same weights, in the same order."""

    def __init__(self) -> None:
        self.random = np.random.RandomState(0)

    def weights(self, *shape: int) -> np.ndarray:
        return (self.random.standard_normal(shape) * np.prod(shape[:-1]) ** -0.5).astype(np.float32)


class TensorrillLayers(Layers):
    relu = staticmethod(tf.nn.relu)

    def dense(self, x: Any, width: int) -> Any:
        return tf.matmul(x, tf.Variable(self.weights(int(x.shape[-1]), width))) + tf.Variable(tf.zeros(width))

    def conv_norm(self, x: Any, size: int, width: int, stride: int = 1) -> Any:
        margin = [size // 2] * 2
        kernel = tf.Variable(self.weights(size, size, int(x.shape[-1]), width))
        x = tf.nn.conv2d(x, kernel, stride, [[0, 0], margin, margin, [0, 0]])
        parameters = [tf.Variable(tf.ones(width)), tf.Variable(tf.zeros(width))]
        statistics = [] if self.training else [tf.zeros(width), tf.ones(width)]
        return tf.nn.fused_batch_norm(
            x, *parameters, *statistics, epsilon=EPSILON, is_training=self.training
        )[0]

    def max_pool(self, x: Any) -> Any:
        return tf.nn.max_pool(x, 2, 2, "VALID")

    def average(self, x: Any) -> Any:
        return tf.reduce_mean(x, [1, 2])

    def prepare(self, model: Any, inputs: np.ndarray, labels: np.ndarray | None) -> Call:
        self.training = labels is not None
        with tf.Graph().as_default():
            x = tf.placeholder(tf.float32, inputs.shape)
            fetches, feed = [model(self, x)], {x: inputs}
            if self.training:
                y = tf.placeholder(tf.int64, labels.shape)
                loss = tf.reduce_mean(
                    tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=fetches[0])
                )
                fetches = [loss, tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)]
                feed[y] = labels
            session = tf.Session(config=tf.ConfigProto(gpu_options=tf.GPUOptions(allow_growth=True)))
            session.run(tf.global_variables_initializer())
        return lambda: session.run(fetches, feed)[0]


class TorchLayers(Layers):
    """The first pass makes the parameters, and later ones take them in the same order."""

    relu = staticmethod(functional.relu)

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = device
        self.layers: list[list[torch.Tensor]] = []
        self.position = 0

    def parameters(self, make: Callable[[], list[Any]]) -> list[torch.Tensor]:
        if self.position == len(self.layers):
            arrays = (np.ascontiguousarray(array, np.float32) for array in make())
            self.layers.append(
                [torch.tensor(a, device=self.device, requires_grad=self.training) for a in arrays]
            )
        self.position += 1
        return self.layers[self.position - 1]

    def dense(self, x: Any, width: int) -> Any:
        return functional.linear(
            x, *self.parameters(lambda: [self.weights(x.shape[-1], width).T, np.zeros(width)])
        )

    def conv_norm(self, x: Any, size: int, width: int, stride: int = 1) -> Any:
        def make() -> list[Any]:
            kernel = self.weights(size, size, x.shape[1], width).transpose(3, 2, 0, 1)
            return [kernel, *[np.ones(width), np.zeros(width)] * (1 if self.training else 2)]

        kernel, scale, offset, *statistics = self.parameters(make)
        variance, mean = statistics or (None, None)
        x = functional.conv2d(x, kernel, None, stride, size // 2)
        return functional.batch_norm(x, mean, variance, scale, offset, self.training, eps=EPSILON)

    def max_pool(self, x: Any) -> Any:
        return functional.max_pool2d(x, 2)

    def average(self, x: Any) -> Any:
        return x.mean((2, 3))

    def prepare(self, model: Any, inputs: np.ndarray, labels: np.ndarray | None) -> Call:
        self.training = labels is not None
        # PyTorch's own layout, which it need not pay to reach.
        inputs = np.ascontiguousarray(np.moveaxis(inputs, -1, 1))

        def forward() -> torch.Tensor:
            self.position = 0
            return model(self, torch.from_numpy(inputs).to(self.device))

        forward()
        if not self.training:
            return torch.inference_mode()(lambda: forward().cpu().numpy())
        optimizer = torch.optim.SGD([p for layer in self.layers for p in layer], 0.01, momentum=0.9)

        def step() -> np.ndarray:
            optimizer.zero_grad()
            targets = torch.from_numpy(labels).to(self.device)
            loss = functional.cross_entropy(forward(), targets)
            loss.backward()
            optimizer.step()
            return loss.detach().cpu().numpy()

        return step


def mlp(layers: Any, x: Any) -> Any:
    for width in (512, 512):
        x = layers.relu(layers.dense(x, width))
    return layers.dense(x, CLASSES)


def cnn(layers: Any, x: Any) -> Any:
    for width in (32, 64, 128):
        for _ in range(2):
            x = layers.relu(layers.conv_norm(x, 3, width))
        x = layers.max_pool(x)
    return layers.dense(layers.average(x), CLASSES)


def resnet_50(layers: Any, x: Any) -> Any:
    x = layers.max_pool(layers.relu(layers.conv_norm(x, 7, 64, stride=2)))
    for width, blocks in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = layers.relu(layers.conv_norm(x, 1, width))
            y = layers.relu(layers.conv_norm(y, 3, width, stride))
            shortcut = layers.conv_norm(x, 1, 4 * width, stride) if block == 0 else x
            x = layers.relu(layers.conv_norm(y, 1, 4 * width) + shortcut)
    return layers.dense(layers.average(x), 1000)


# The model, its input's shape, a small one, and whether it trains.
WORKLOADS = {
    "train_mlp": (mlp, (128, 784), (4, 16), True),
    "train_cnn": (cnn, (128, 32, 32, 3), (4, 8, 8, 3), True),
    "resnet_50": (resnet_50, (16, 224, 224, 3), (1, 16, 16, 3), False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--smoke", action="store_true", help="only check this script: tiny inputs, on any device"
    )
    smoke = parser.parse_args().smoke
    if not smoke and not (tf.test.is_gpu_available() and torch.cuda.is_available()):
        sys.exit("Both tensorrill and PyTorch need a GPU.")
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True

    print("| Workload | tensorrill | PyTorch | Speed-up |\n|---|--:|--:|--:|")
    for name, (model, shape, small_shape, trains) in WORKLOADS.items():
        random = np.random.RandomState(1)
        inputs = random.standard_normal(small_shape if smoke else shape).astype(np.float32)
        labels = random.randint(CLASSES, size=len(inputs)) if trains else None
        runtimes = [TensorrillLayers(), TorchLayers("cpu" if smoke else "cuda")]
        calls = [runtime.prepare(model, inputs, labels) for runtime in runtimes]
        ours, theirs = (np.array([call() for _ in range(3)]) for call in calls)
        if not np.linalg.norm(ours - theirs) <= TOLERANCE * np.linalg.norm(theirs):
            sys.exit(f"{name}: tensorrill and PyTorch disagree")
        best = np.min([[fastest_seconds(call) for call in calls] for _ in range(ROUNDS)], axis=0)
        print(f"| `{name}` | {' | '.join(map(duration, best))} | {best[1] / best[0]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
