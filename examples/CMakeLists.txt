foreach(example IN ITEMS brainfuck expression)
  add_executable(${example} ${example}/compiler.cpp ${example}/main.cpp)
  target_link_libraries(${example} PRIVATE nir_model nir_eval nir_ir)
  target_compile_options(${example} PRIVATE -O0)
endforeach()

# These see only what is installed.
add_executable(zonotope zonotope.cpp)
add_executable(smtlib smtlib.cpp)
add_executable(my_verifier project/main.cpp)
foreach(example IN ITEMS zonotope smtlib my_verifier)
  target_link_libraries(${example} PRIVATE nir::nir)
  target_compile_options(${example} PRIVATE -O0 -Wall -Wextra -Wno-missing-field-initializers)
endforeach()
