#include "fuzz/proofs.hpp"

#include <filesystem>
#include <stdexcept>

#include <nir/verify.hpp>
#include <nir/vnnlib.hpp>
#include <unistd.h>

#include "checker/check.hpp"
#include "src/io/file.hpp"
#include "src/io/zstd.hpp"

namespace nir::fuzz {
namespace {

/// Both thresholds are for `y0 >= threshold` and `y1 >= -100`, over the cube.
struct Example {
  Network network;
  double unreached = 0;
  double reached = 0;
};

LayerId add_dense(Network& network, LayerId source, std::vector<double> weights, std::vector<double> bias) {
  const std::size_t rows = bias.size();
  const DenseMap map{.rows = rows, .columns = network[source].size, .weights = std::move(weights)};
  network.set_output(network.add(rows, {.terms = {{.source = source, .map = map}}, .bias = std::move(bias)}));
  return network.output();
}

/// The means of the first and of the second half of the inputs. With many, the search splits neurons.
LayerId two_means(Network& network) {
  const std::size_t inputs = network.input_size();
  std::vector<double> weights(2 * inputs);
  for (std::size_t i = 0; i < inputs; ++i) {
    weights[(i < inputs / 2 ? 0 : inputs) + i] = 2.0 / static_cast<double>(inputs);
  }
  return add_dense(network, Network::input, weights, {0, 0});
}

/// `|u + v| + |u - v|` is at most 2, and the second layer passes on what is above 1.
Example ridges(std::size_t inputs, double margin) {
  Network network(inputs);
  const LayerId sums = add_dense(network, two_means(network), {1, 1, 1, -1, -1, -1, -1, 1}, {0, 0, 0, 0});
  const LayerId total = add_dense(network, network.add({.source = sums}), {1, 1, 1, 1, 1, -1, 0, 0}, {-1, 0});
  add_dense(network, network.add({.source = total}), {1, 0, 0, 1}, {0, 0});
  return {.network = network, .unreached = 1 + margin, .reached = 1};
}

/// `u tanh(v) - u u` is greatest at `v = 1` and `u = tanh(1) / 2`, where it is 0.1450.
Example curved(std::size_t inputs) {
  Network network(inputs);
  const auto means = static_cast<std::uint32_t>(two_means(network));
  const auto bent = static_cast<std::uint32_t>(network.add({.source = means, .curve = Curve("tanh")}));
  const LayerElement u{.layer = means};
  const LayerId products = network.add(layer::Product{.factors = {{u, {.layer = bent, .index = 1}}, {u, u}}});
  add_dense(network, products, {1, -1, 0, 1}, {0, 0});
  return {.network = network, .unreached = 0.16, .reached = 0.144};
}

const std::vector<Example>& examples() {
  static const std::vector all{ridges(2, 0.01),     ridges(2, 0x1p-52), ridges(64, 0.01),
                               ridges(64, 0x1p-52), curved(2),          curved(64)};
  return all;
}

Query reaching(const Example& example, double threshold) {
  Query query =
      box_query(std::vector(example.network.input_size(), InputRange{.lower = Number(-1), .upper = Number(1)}), 2);
  query.constraints = {{.outputs = {{.index = 0, .coefficient = Number(-1)}}, .bound = Number(-threshold)},
                       {.outputs = {{.index = 1, .coefficient = Number(-1)}}, .bound = Number(100)}};
  query.regions.front().cases = {{0, 1}};
  return query;
}

constexpr unsigned is_compressed = 0x80;

}  // namespace

bool exercise_proof(std::string_view bytes) {
  if (bytes.empty()) return false;
  const auto choice = static_cast<unsigned char>(bytes.front());
  const Example& example = examples()[choice % is_compressed % examples().size()];
  std::string proof(bytes.substr(1));
  const auto pieces = [&] {
    return io::open_zstd_stream(io::Stream(fmemopen(proof.data(), proof.size(), "rb")), "proof");
  };
  const auto holds = [&](double threshold) {
    try {
      recheck::Reader reader = (choice & is_compressed) != 0 ? recheck::Reader({}, 0, pieces())
                                                             : recheck::Reader(proof, 0, [] { return std::string(); });
      recheck::check(example.network, reaching(example, threshold), reader);
      return true;
    } catch (const recheck::Invalid&) {
      return false;
    } catch (const Error&) {
      return false;
    }
  };
  if (holds(example.reached)) throw std::logic_error("the checker has accepted a proof of a false claim");
  return holds(example.unreached);
}

std::vector<std::string> example_proofs() {
  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("nir-" + std::to_string(getpid()) + ".proof");
  std::vector<std::string> proofs;
  for (std::size_t i = 0; i < examples().size(); ++i) {
    const Example& example = examples()[i];
    verify(example.network, reaching(example, example.unreached),
           {.timeout = std::chrono::seconds(60), .threads = 1, .proof = true})
        .proof.value()
        .save(path);
    proofs.push_back(static_cast<char>(i | is_compressed) + std::string(io::read_raw_file(path).text()));
    proofs.emplace_back(1, static_cast<char>(i));
    const io::Pieces next = io::open_zstd_file(path);
    for (std::string piece = next(); !piece.empty(); piece = next()) proofs.back() += piece;
    std::filesystem::remove(path);
  }
  return proofs;
}

}  // namespace nir::fuzz
