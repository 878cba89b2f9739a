"""The cases that come with the onnx package, and those of them that get special treatment."""

from pathlib import Path

import onnx

DATA = Path(onnx.__file__).parent / "backend/test/data"
SUITES = ["node", "simple", "pytorch-converted", "pytorch-operator"]
CASES = [model.parent for suite in SUITES for model in sorted((DATA / suite).glob("*/model.onnx"))]

# These cases must be refused, with a message that has this name.
REFUSED = {
    "test_adagrad*": "Adagrad",
    "test_adam*": "Adam",
    "test_gradient_of_*": "Gradient",
    "test_image_decoder_*": "ImageDecoder",
    "test_momentum*": "Momentum",
    "test_nesterov_momentum": "Momentum",
}
# The standard does not fix the values of these, only their types and shapes.
RANDOM = ["test_bernoulli*", "test_training_dropout", "test_training_dropout_default*", "test_training_dropout_mask"]
