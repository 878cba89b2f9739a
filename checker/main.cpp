#include <csignal>
#include <iostream>

#include <CLI/CLI.hpp>
#include <nir/problem.hpp>
#include <nir/vnnlib.hpp>

#include "checker/check.hpp"
#include "src/io/shape_choices.hpp"
#include "src/io/zstd.hpp"
#include "src/verify/tasks/over_reals.hpp"

int main(int count, char** words) try {
  std::signal(SIGPIPE, SIG_IGN);
  std::array<std::string, 3> paths;
  std::vector<std::string> dims;
  std::vector<std::string> shapes;
  CLI::App app("Check a proof from `nir verify --proof`. Exits with 0 if it is valid, 1 if not, and 2 for an error.");
  app.add_option("MODEL", paths[0], "The model, or a list such as [('f','a.onnx'),('g','b.onnx')]")->required();
  app.add_option("QUERY", paths[1], "The bad behaviour, in VNN-LIB")->required();
  app.add_option("PROOF", paths[2], "The proof that the model does not have it")->required();
  app.add_option("--dim", dims, "As it was given to nir verify")->type_name("NAME=SIZE")->allow_extra_args(false);
  app.add_option("--shape", shapes, "Likewise")->type_name("INPUT=SIZES")->allow_extra_args(false);
  app.set_version_flag("--version", "nir-recheck " NIR_VERSION);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  // The library reads the files and lowers the model, as it does for `nir verify`. All bounding is the checker's own.
  nir::recheck::Reader proof({}, 0, nir::io::open_zstd_file(paths[2]));
  const nir::Query query = nir::read_query(paths[1]);
  const nir::LoadOptions options{.shapes = nir::io::parse_shape_choices(dims, shapes)};
  const auto models = nir::load_as_functions(nir::model_paths(query, paths[0]), options, [](const auto&) {});
  const nir::Problem posed = nir::pose(models, query);
  const auto [network, claim] = nir::verifier::reduce_over_reals(posed.graph, posed.network, posed.query);
  nir::recheck::check(network, claim, proof);
  std::cout << "valid\n" << std::flush;
  std::cerr << (claim.regions.empty() ? "The query contradicts itself, so it says nothing about the model\n"
                                      : "No input in the region has the queried behaviour, in real arithmetic\n");
  return std::cout ? 0 : 2;
} catch (const nir::recheck::Invalid& failure) {
  std::cout << "invalid\n" << failure.what() << '\n';
  return 1;
} catch (const nir::Error& error) {
  for (const nir::Diagnostic& each : error.diagnostics()) {
    std::cerr << to_string(each.severity) << ": " << to_string(each) << " [" << each.code << "]\n";
  }
  return 2;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 2;
}
