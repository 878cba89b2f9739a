#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <nir/fit.hpp>
#include <nir/verifier.hpp>

#include "src/passes/names.hpp"
#include "src/problem/mismatch.hpp"
#include "src/verify/search/search.hpp"
#include "src/verify/tasks/options.hpp"
#include "src/verify/tasks/prepared_model.hpp"
#include "src/verify/tasks/prepared_network.hpp"
#include "src/verify/tasks/witnesses.hpp"

namespace nir {
namespace {

bool declare_the_same(const Query& first, const Query& second) {
  const auto tensor = [](const QueryTensor& of) {
    return std::tie(of.name, of.element_type, of.shape, of.network, of.hidden);
  };
  const auto network = [](const QueryNetwork& of) { return std::tie(of.name, of.equal_to); };
  return std::ranges::equal(first.networks, second.networks, {}, network, network) &&
         std::ranges::equal(first.inputs, second.inputs, {}, tensor, tensor) &&
         std::ranges::equal(first.outputs, second.outputs, {}, tensor, tensor);
}

void require_plain(const Query& query) {
  if (query.networks.size() > 1 || !std::ranges::all_of(query.outputs, &std::string::empty, &QueryTensor::hidden)) {
    reject_query("a query over several networks or hidden values needs a verifier that was made with such a query");
  }
}

}  // namespace

class Verifier::State {
 public:
  explicit State(const Problem& problem) : model_(std::in_place, problem.graph, problem.network) {
    const Query& query = problem.query;
    if (query.version > 1) declared_ = {.networks = query.networks, .inputs = query.inputs, .outputs = query.outputs};
  }
  explicit State(Network network) : bare_(std::in_place, std::move(network)) {}

  const Network& network() const { return model_ ? model_->as_written().network() : bare_.value().network(); }

  VerifyResult verify(const Query& query, const VerifyOptions& options) const {
    check(query);
    return model_ ? model_->verify(query, options) : bare_.value().verify(query, options);
  }

  /// Calls `find(problem, runnable)` for what counterexamples are run on.
  std::optional<Witness> find_witness(const Query& query, const VerifyOptions& options, const auto& find) const {
    check(query);
    const auto find_in = [&](const auto& prepared) {
      const verifier::Runnable model = prepared.runnable();
      return find(
          {.query = query, .network = prepared.network(), .fused = prepared.fused(), .input_types = model.input_types},
          model);
    };
    return model_ ? find_in(model_->replayed(options)) : find_in(bare_.value());
  }

 private:
  void check(const Query& query) const {
    if (declared_) {
      if (!declare_the_same(*declared_, query)) {
        reject_query("the query must declare the same networks and tensors as the one that the verifier was made with");
      }
    } else if (require_plain(query); model_) {
      const Graph& graph = model_->as_written().graph();
      passes::require_same_order(query, graph);
      fit_to_query(graph, query);  // For its checks of shapes and types: this graph has nothing left to fix.
    } else if (!query.outputs.empty() && query.output_size() != network().output_size()) {
      reject_query(fmt::format("the query has {} outputs, but the network has {}", query.output_size(),
                               network().output_size()));
    }
    verifier::check_fit(query, network());
  }

  // One of the two is there.
  std::optional<verifier::PreparedModel> model_;
  std::optional<verifier::PreparedNetwork> bare_;
  std::optional<Query> declared_;
};

Verifier::Verifier(const Problem& problem) : state_(std::make_shared<const State>(problem)) {}

Verifier::Verifier(Network network) : state_(std::make_shared<const State>(std::move(network))) {}

const Network& Verifier::network() const { return state_->network(); }

VerifyResult Verifier::verify(const Query& query, const VerifyOptions& options) const {
  return state_->verify(query, verifier::with_implied_options(options));
}

std::optional<Witness> Verifier::attack(const Query& query, const AttackOptions& options) const {
  return state_->find_witness(query, options.search,
                              [&](const verifier::Problem& problem, const verifier::Runnable& model) {
                                return verifier::witness_by_attack(problem, model, options);
                              });
}

std::optional<Witness> Verifier::replay(const Query& query, std::span<const double> inputs,
                                        const VerifyOptions& options) const {
  return state_->find_witness(query, options, [&](const verifier::Problem& problem, const verifier::Runnable& model) {
    return verifier::witness_near(problem, model, inputs, options);
  });
}

}  // namespace nir
