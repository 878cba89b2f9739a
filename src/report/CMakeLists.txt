nir_library(report USES nir_passes nir_ir nlohmann_json::nlohmann_json)
# More optimisation would lengthen the build, and shorten no command.
target_compile_options(nir_report PRIVATE -O1)
