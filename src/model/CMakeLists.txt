nir_library(model USES nir_ir nir_io nir_eval nir_onnx nir_dialect nir_tflite nir_tosa nir_mlir PNG::PNG libjpeg-turbo::turbojpeg miniz::miniz)
