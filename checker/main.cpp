#include <csignal>
#include <exception>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <nir/problem.hpp>
#include <nir/vnnlib.hpp>

#include "checker/check.hpp"
#include "src/io/shape_choices.hpp"
#include "src/io/stream.hpp"
#include "src/verify/tasks/over_reals.hpp"

namespace nir::recheck {
namespace {

struct Arguments {
  std::string model;
  std::string query;
  std::string proof;
  std::vector<std::string> dims;
  std::vector<std::string> shapes;
};

// The library reads both files and lowers the model, as it does for `nir verify`. All that follows is the checker's.
int recheck(const Arguments& arguments) {
  std::ifstream file(arguments.proof, std::ios::binary);
  if (file.peek(); file.fail()) io::fail_to("read", arguments.proof);
  Query query = read_query(arguments.query);
  const std::vector<Graph> models = load_as_functions(
      model_paths(query, arguments.model), {.shapes = io::parse_shape_choices(arguments.dims, arguments.shapes)},
      [](const Diagnostic&) {});
  const Problem posed = pose(models, std::move(query));
  const auto [network, claim] = verifier::reduce_over_reals(posed.graph, posed.network, posed.query);
  try {
    Reader proof(file);
    const std::uint64_t domains = check(network, claim, proof);
    std::cout << "valid\n" << std::flush;
    std::cerr << (claim.regions.empty()
                      ? "The query contradicts itself, so it says nothing about the model\n"
                      : fmt::format(
                            "No input in the region has the queried behaviour, in real arithmetic ({} domain{})\n",
                            domains, domains == 1 ? "" : "s"));
    return 0;
  } catch (const Invalid& failure) {
    std::cout << "invalid\n" << failure.what() << '\n' << std::flush;
    return 1;
  }
}

int run(int count, char** words) {
  Arguments arguments;
  CLI::App app(
      "Check a proof that `nir verify --proof` has written. Exits with 0 if it is valid, 1 if it is invalid, "
      "and 2 if a file cannot be read.",
      "nir-recheck");
  app.add_option("MODEL", arguments.model, "The model, or a list such as [('f','a.onnx'),('g','b.onnx')]")->required();
  app.add_option("QUERY", arguments.query, "The bad behaviour, in VNN-LIB")->required();
  app.add_option("PROOF", arguments.proof, "The proof that the model does not have it")->required();
  app.add_option("--dim", arguments.dims, "As it was given to nir verify")
      ->type_name("NAME=SIZE")
      ->allow_extra_args(false);
  app.add_option("--shape", arguments.shapes, "Likewise")->type_name("INPUT=SIZES")->allow_extra_args(false);
  app.set_version_flag("--version", "nir-recheck " NIR_VERSION);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return recheck(arguments);
}

}  // namespace
}  // namespace nir::recheck

int main(int count, char** words) {
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return nir::recheck::run(count, words);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
