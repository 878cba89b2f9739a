# One library per folder, in the order in which they build on each other.
add_subdirectory(eval)
add_subdirectory(verify)
add_subdirectory(io)
add_subdirectory(vnnlib)
add_subdirectory(onnx)
add_subdirectory(model)
add_subdirectory(report)
add_subdirectory(cli)
