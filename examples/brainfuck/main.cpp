// Compiles a Brainfuck program to an ONNX model, saves it, prints it as text on stderr, and runs it.
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <nir/evaluator.hpp>
#include <nir/load.hpp>
#include <nir/save.hpp>

#include "examples/brainfuck/compiler.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 2 && arguments.size() != 3) {
    std::cerr << "usage:   brainfuck PROGRAM MODEL [INPUT]\nexample: brainfuck ',[.,]' cat.onnx meow\n";
    return 2;
  }
  nir::save(brainfuck::compile(arguments[0]), arguments[1]);
  const nir::Model model = nir::load(arguments[1]);
  std::cerr << nir::to_onnx_text(model) << '\n';

  const std::string text = arguments.size() == 3 ? arguments[2] : "";
  const nir::Tensor input = nir::Tensor::list(std::vector<std::uint8_t>(text.begin(), text.end()));
  const nir::Tensor output = nir::Evaluator(model.graph).run({input}).front().tensor();
  for (const char letter : output.values<char>()) std::cout << letter;
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
