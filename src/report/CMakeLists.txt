nir_library(report INTERNAL USES nir_check nir_model nir_review nir_problem nir_verify nir_passes nir_ir nlohmann_json::nlohmann_json)
# More optimisation would lengthen the build, and shorten no command.
target_compile_options(nir_report PRIVATE -O1)
nir_embed(nir_report pages/graph.html pages/graph.css pages/graph.js pages/zoo.html pages/zoo.css pages/zoo.js)
nir_embed(nir_report pages/graph_folds.js pages/graph_layout.js pages/graph_shapes.js pages/graph_panel.js)
nir_embed(nir_report pages/page.css pages/layers.html pages/layers.css pages/layers.js)
nir_embed(nir_report pages/evidence.html pages/evidence.css pages/evidence.js)
target_compile_definitions(nir_report PRIVATE NIR_VERSION="${PROJECT_VERSION}")

find_program(NIR_DOT dot DOC "Graphviz's dot, for Python's `Model.to_svg` where there is none on the PATH")
set_source_files_properties(graphviz.cpp PROPERTIES COMPILE_DEFINITIONS NIR_DOT="${NIR_DOT}")
