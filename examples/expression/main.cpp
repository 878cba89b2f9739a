// Compiles a function to an ONNX model, saves it, and prints it as text.
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <nir/save.hpp>

#include "examples/expression/compiler.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 2) {
    std::cerr << "usage:   expression FUNCTION MODEL\n"
                 "example: expression 'fn f(x, w) = let h = relu(x * w) in h + h' f.onnx\n";
    return 2;
  }
  const nir::Model model{.graph = expression::compile(arguments[0])};
  nir::save(model, arguments[1]);
  std::cout << nir::to_onnx_text(model) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
