# Compiles the text file NAME.EXT into TARGET as `extern const std::string_view nir::embedded::NAME_EXT`.
function(nir_embed target)
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    string(MAKE_C_IDENTIFIER ${name} name)
    file(READ ${file} text)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
namespace nir::embedded {
extern const std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
    target_sources(${target} PRIVATE ${source})
  endforeach()
endfunction()
