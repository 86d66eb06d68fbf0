from derivatives import case

IMAGES = "Conv2D Conv2DBackpropInput Conv2DBackpropFilter"
VOLUMES = "Conv3D Conv3DBackpropInputV2 Conv3DBackpropFilterV2"
DEPTHWISE = "DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput DepthwiseConv2dNativeBackpropFilter"
MARGINS = [[0, 0], [0, 0], [2, 0], [0, 1]]

case(IMAGES, lambda tf, x, w: tf.nn.conv2d(x, w, [2, 1], "SAME"), (2, 4, 3, 2), (3, 2, 2, 2))
case(
    IMAGES,
    lambda tf, x, w: tf.nn.conv2d(x, w, 1, MARGINS, data_format="NCHW", dilations=[2, 1]),
    (1, 4, 3, 2),
    (2, 2, 2, 2),
)
case(IMAGES, lambda tf, x, w: tf.nn.conv2d_transpose(x, w, [1, 4, 3, 2], 2), (1, 2, 2, 3), (3, 2, 2, 3))
case(VOLUMES, lambda tf, x, w: tf.nn.conv3d(x, w, [1, 2, 1, 1, 1], "SAME"), (1, 3, 2, 3, 2), (2, 2, 2, 2, 1))
case(
    DEPTHWISE, lambda tf, x, w: tf.nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "SAME"), (1, 4, 3, 2), (3, 2, 2, 2)
)
