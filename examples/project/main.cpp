// Inspects and verifies a model: `my_verifier MODEL QUERY`.
#include <iostream>

#include <nir/nir.hpp>

int main(int count, char** words) try {
  if (count != 3) {
    std::cerr << "usage: my_verifier MODEL QUERY\n";
    return 2;
  }
  const nir::Model model = nir::load(words[1]);
  for (const nir::ValueId input : model.graph.inputs()) {
    std::cout << nir::printable(model.graph.name(input) + ": " + to_string(model.graph.type(input))) << '\n';
  }
  const auto [graph, network, query] = nir::pose(model.graph, nir::read_query(words[2]));
  std::cout << to_string(nir::verify(graph, network, query).verdict) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
