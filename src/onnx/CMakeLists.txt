nir_library(onnx USES nir_ir nir_io ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
# Protobuf's headers take longer to compile than any file here, so the files share them.
set_target_properties(nir_onnx PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10 UNITY_BUILD_RELOCATABLE ON)
