"""How data reaches a Keras model: its loaders, its data sets, `tf.data` and TensorFlow's decoders."""
