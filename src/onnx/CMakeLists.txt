nir_library(onnx USES nir_ir nir_io ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
