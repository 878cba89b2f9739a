#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nir/diagnostic.hpp>
#include <nir/network.hpp>
#include <nir/query.hpp>
#include <nir/runtime.hpp>

namespace nir {

// The verifier is compiled so that only its ledger can name `unsat`.
#if defined(NIR_OUTSIDE_THE_LEDGER) && __has_cpp_attribute(gnu::unavailable)
#define NIR_LEDGER_ONLY [[gnu::unavailable("only src/verify/proof/ may say unsat")]]
#else
#define NIR_LEDGER_ONLY
#endif

enum class Verdict : std::uint8_t {
  sat,                    ///< The model, as it runs, has a counterexample.
  unsat NIR_LEDGER_ONLY,  ///< It has none, in the arithmetic that the result names.
  unknown,                ///< Neither could be shown, or a stop was requested.
  timed_out,              ///< Neither was shown in time.
};

/// "sat", "unsat", "unknown" or "timed-out".
std::string_view to_string(Verdict verdict);

/// "real", "float32" or "quantized".
std::string_view to_string(Arithmetic arithmetic);

/// How far a search has come.
struct Progress {
  double proved_share = 0;    ///< An estimate, from 0 to 1. It never falls.
  std::uint64_t domains = 0;  ///< Boxes and branches bounded so far.
  double seconds = 0;
};

/// 3 GB, or a third of what the machine or the container has if that is less.
std::size_t default_memory();

struct VerifyOptions {
  std::optional<std::chrono::duration<double>> timeout;
  unsigned threads = 0;  ///< Zero for all cores.
  /// About how many bytes the model and the search may hold. A model that exceeds a limit that you set throws `Error`.
  std::size_t memory = default_memory();
  /// What a proof must cover. By default that is float32 if the query declares a float type, and else the reals, but
  /// only for a model whose rounding stays ordinary noise. For a quantized model it is `Arithmetic::quantized` at
  /// least. `Arithmetic::real` implies `require_float64`.
  std::optional<Arithmetic> arithmetic;
  /// The one runtime that the verdict is about. By default a proof covers all of the model's, and a counterexample is
  /// one for the reference.
  std::optional<Runtime> runtime;
  /// Accept no counterexample that holds only through the rounding of the model's own types.
  bool require_float64 = false;
  /// Accept none that fails when the query's own literals and sums are rounded to float32, as a scorer may do.
  bool require_float32_query = false;
  /// Keep the steps of the search, so that an `unsat` comes with a `Proof`.
  bool proof = false;
  std::stop_token stop;
  /// Called about ten times a second, by the thread that called `verify`.
  std::function<void(const Progress&)> on_progress;
};

/// A counterexample. Both vectors are flat, in the order of the query's indices.
struct Witness {
  std::vector<double> inputs;    ///< Each is a value of its input's element type.
  std::vector<double> outputs;   ///< As the model computes them, in its own types.
  bool holds_in_float64 = true;  ///< If not, it is a counterexample only through rounding.
  /// Inputs whose range holds no value of their type, and which therefore take the nearest one.
  std::vector<std::size_t> nearest_inputs;
};

/// An input that breaks the property in another runtime than the reference. Its outputs are the reference's.
struct Suspect : Witness {
  Runtime runtime = Runtime::reference;
};

namespace verifier {
class Recorder;
}

/// The steps by which a query was proved over the reals. They wait in a temporary file until the last copy is gone.
class Proof {
 public:
  explicit Proof(std::shared_ptr<const verifier::Recorder> recorder) : recorder_(std::move(recorder)) {}

  /// Writes the file that `nir-recheck` checks, whole or not at all. Throws `Error` if it cannot.
  void save(const std::filesystem::path& path) const;

 private:
  std::shared_ptr<const verifier::Recorder> recorder_;
};

/// How near an undecided search came. An input's *margin* is how far it is from meeting its nearest case, so that a
/// counterexample has none above zero. It is in the units that were searched: before a final Softmax, or in codes.
struct Standing {
  std::optional<double> proved_margin;   ///< No input has less.
  std::optional<double> closest_margin;  ///< The least that the attack found.
  std::vector<double> closest_inputs;    ///< Where it found that. Empty if the search had other variables.
  std::size_t open_cases = 0;
  std::size_t cases = 0;
  std::string loosest_layer;  ///< Where the bounds gain most on the values that runs show. May be empty.
  double growth = 0;          ///< By what factor.
};

struct VerifyResult {
  Verdict verdict = Verdict::unknown;
  std::optional<Witness> witness;            ///< Present exactly for `sat`.
  std::optional<Suspect> suspect;            ///< Only with `unknown`.
  Arithmetic arithmetic = Arithmetic::real;  ///< What the verdict covers.
  std::vector<Runtime> runtimes;             ///< Those that it covers, or that the witness was run in.
  /// The node at which rounding is more than ordinary noise, so that a proof over the reals was not enough.
  std::optional<Diagnostic> lost_precision;
  std::string reason;           ///< Why the verdict is `unknown`, as a clause without a full stop.
  Progress progress;            ///< At the end.
  std::uint64_t points = 0;     ///< Single inputs that were decided by running the model.
  double operations = 0;        ///< Floating-point operations in the matrix products of the proof.
  double bounding_seconds = 0;  ///< Spent on bounding and clipping boxes, summed over the threads.

  std::optional<Proof> proof;        ///< With `unsat`, if the options ask for one and a proof file covers the verdict.
  std::string why_no_proof;          ///< If they ask and there is none, as a clause without a full stop.
  std::optional<Standing> standing;  ///< If a search has ended without a verdict.

  /// Counts the work of another search as its own.
  void add_work_of(const VerifyResult& other);
};

/// Decides whether a model has the bad behaviour that a query describes. `network` must be `lower(graph)`.
/// Throws `Error` if the query does not fit.
VerifyResult verify(const Graph& graph, const Network& network, const Query& query, const VerifyOptions& options = {});

/// The same for a network that has no model behind it. Counterexamples are replayed by `Network::evaluate`.
VerifyResult verify(const Network& network, const Query& query, const VerifyOptions& options = {});

}  // namespace nir
