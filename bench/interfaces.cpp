// Does the work of one command through the library, from reading the files on, and prints the best of three times in
// seconds. interfaces.py calls it: bench_interfaces COMMAND MODEL OTHER_MODEL QUERY OUTPUT
#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <nir/nir.hpp>

namespace {

struct Files {
  std::string model;
  std::string other;
  std::string query;
  std::string output;
};

void inspect(const Files& files) { nir::peak_activation_bytes(nir::load(files.model).graph); }

void run(const Files& files) {
  const nir::Model model = nir::load(files.model);
  nir::Evaluator(model.graph).run(nir::random_inputs(model.graph, 1));
}

void check(const Files& files) { nir::check(files.model); }

void convert(const Files& files) { nir::save(nir::load(files.model), files.output); }

void simplify(const Files& files) {
  const nir::Model model = nir::load(files.model);
  const nir::Graph simple = nir::simplify(model.graph);
  nir::check_agreement(model.graph, simple);
  nir::save(simple, files.output);
}

void diff(const Files& files) { nir::diff(nir::load(files.model), nir::load(files.other)); }

nir::Problem posed(const Files& files) { return nir::pose(nir::load(files.model).graph, nir::read_query(files.query)); }

void verify(const Files& files) { nir::verify(posed(files)); }

void bounds(const Files& files) {
  const auto [graph, network, query] = posed(files);
  nir::compute_bounds(graph, network, query);
}

void compare(const Files& files) {
  const auto [first, second, region] =
      nir::pose_comparison(nir::load(files.model), nir::load(files.other), nir::read_query(files.query));
  nir::compare(first, second, region, {.at_most = nir::Number(1)});
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  const std::map<std::string, std::function<void(const Files&)>> commands{
      {"inspect", inspect}, {"run", run},       {"check", check},   {"convert", convert}, {"simplify", simplify},
      {"diff", diff},       {"verify", verify}, {"bounds", bounds}, {"compare", compare}};
  const Files files{
      .model = arguments.at(1), .other = arguments.at(2), .query = arguments.at(3), .output = arguments.at(4)};
  auto best = std::chrono::duration<double>::max();
  for (int turn = 0; turn < 3; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    commands.at(arguments.at(0))(files);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  fmt::println("{}", best.count());
} catch (const std::exception& error) {
  fmt::println(stderr, "{}", error.what());
  return 2;
}
