"""Most image functions take one image or a batch of them."""

from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.control_ops import identity


def as_images(value: TensorLike, name: str = "image") -> Tensor:
    """Converts `value`, which has three or four axes; if its rank is unknown, three."""
    images = convert_to_tensor(value, name=name)
    if images.shape.ndims is None:
        images = identity(images)
        images.set_shape([None, None, None])
    if images.shape.ndims not in (3, 4):
        raise ValueError(f"'{name}' must have either 3 or 4 dimensions.")
    return images
