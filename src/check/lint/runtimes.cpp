#include <algorithm>
#include <utility>

#include "src/check/lint/rules.hpp"
#include "src/runtime/onnxruntime/onnxruntime.hpp"

namespace nir::checking {

void lint_runtimes(const Graph& graph, Remarks& remarks) {
  if (!std::ranges::contains(runtimes_for(graph), Runtime::onnxruntime)) return;
  for (Diagnostic& change : runtime::changes_in_onnxruntime(graph)) remarks.add(std::move(change));
}

}  // namespace nir::checking
