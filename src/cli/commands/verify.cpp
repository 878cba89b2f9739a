#include <filesystem>
#include <memory>
#include <optional>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <malloc.h>
#include <nir/data_file.hpp>
#include <nir/npy.hpp>
#include <nir/vnnlib.hpp>

#include "src/cli/command.hpp"
#include "src/cli/commands/verify_list.hpp"
#include "src/cli/commands/verify_points.hpp"
#include "src/cli/console.hpp"
#include "src/io/write.hpp"
#include "src/report/evidence.hpp"
#include "src/report/verdict.hpp"

namespace nir::cli {
namespace {

class Verify final : public Command {
 public:
  Usage usage() override {
    return {.name = "verify",
            .purpose = "Prove a property of a model, or find a counterexample",
            .options = shapes_.after(region_.after(points_.after(list_.after({
                {"MODEL", &first_path_, "An ONNX, TFLite or TOSA file, which may be gzipped"},
                {"QUERY", &second_path_, "The bad behaviour, in VNN-LIB 1.0 or 2.0"},
                {"--timeout SECONDS", &search_.timeout, "Give up after this long, loading included"},
                search_.memory_option(),
                {.synopsis = "--expect",
                 .target = &expected_,
                 .help = "Exit with 1 on any other verdict",
                 .choices = {"sat", "unsat", "unknown", "timed-out"}},
                search_.arithmetic_option(),
                search_.runtime_option(),
                {"--float32-witness", &search_.float32_witness,
                 "Accept only counterexamples that also meet the query when it is evaluated in float32"},
                {"--network NAME=MODEL", &networks_,
                 "Instead of MODEL: the model of a network that QUERY declares; repeat it for each"},
                {"--serialise-assignments DIR", &assignment_folder_,
                 "Write a counterexample there, as a NAME.pb for each variable"},
                {"--proof FILE", &proof_,
                 "With unsat, write a proof for nir-recheck; with --around, also its query, as FILE.vnnlib"},
                {"--html FILE", &html_, "Write a self-contained report of the question and its answer"},
                {"--witness FILE", &witness_, "Save a counterexample's inputs as .npy"},
                region_.norm_option(),
                {"--label K", &label_, "The class that must stay on top with --around (default: the point's)"},
            })))),
            .examples = {"nir verify model.onnx property.vnnlib --timeout 60",
                         "nir verify model.onnx --around image.npy --radius 2/255 --clip 0:1",
                         "nir verify model.onnx --around images.npy --labels labels.npy --radius 2/255",
                         "nir verify model.onnx property.vnnlib --proof property.proof",
                         "nir verify --instances instances.csv --csv results.csv"}};
  }

  Exit execute() override {
    // A large network frees and takes gigabytes, layer by layer. Pages that go back to the system must be zeroed again.
    for (const int option : {M_MMAP_THRESHOLD, M_TRIM_THRESHOLD}) mallopt(option, 1 << 30);
    search_.threads = threads;
    list_.check_usage(json);
    if (proof_.is_given() && (points_.is_given() || list_.is_given())) {
      reject_usage("--proof is for one query, or one point");
    }
    if ((html_.is_given() || witness_.is_given()) && (points_.is_given() || list_.is_given())) {
      reject_usage("--html and --witness are for one query, or one point");
    }
    if (points_.is_given()) return verify_points();
    check_usage();
    return list_.is_given() ? list_.run(shapes_.choices(), search_, json, expected_) : verify_one();
  }

 private:
  void check_usage() const {
    const int models = (first_path_.empty() || !networks_.empty() ? 0 : 1) + (networks_.empty() ? 0 : 1);
    const int questions = region_.count(query_path());
    const int wanted = list_.is_given() ? 0 : 1;
    if (models != wanted || questions != wanted ||
        (!networks_.empty() && (first_path_.empty() || !second_path_.empty()))) {
      reject_usage(
          "give one of: MODEL QUERY; MODEL --around FILE --radius R; QUERY --network NAME=MODEL; --instances FILE");
    }
    if (networks_.empty() && first_path_.ends_with(".vnnlib")) reject_usage("MODEL comes before QUERY");
    if (label_ && !region_.has_centre()) reject_usage("--label needs --around FILE");
    if (!assignment_folder_.empty() && query_path().empty()) reject_usage("--serialise-assignments needs a QUERY");
  }

  const std::string& query_path() const { return networks_.empty() ? second_path_ : first_path_; }

  std::vector<NamedModel> named_models() const {
    std::vector<NamedModel> models;
    for (const std::string& text : networks_) {
      const std::size_t sign = text.find('=');
      if (sign == std::string::npos) reject_usage(fmt::format("--network takes NAME=MODEL, not \"{}\"", text));
      models.push_back({.network = text.substr(0, sign), .path = text.substr(sign + 1)});
    }
    return models;
  }

  OutputFile query_beside_proof() const { return {{".vnnlib"}, proof_.path + ".vnnlib"}; }

  Problem load_robustness() {
    files_ = {first_path_};
    files_.append_range(region_.files());
    const Model model = shapes_.load_as_function(first_path_);
    Problem problem = region_.pose_robustness(model, label_);
    if (proof_.is_given()) {
      const auto type_of = [](const Graph& graph) { return graph.type(graph.outputs().front().value).element; };
      if (type_of(model.graph) != type_of(problem.graph)) {
        reject_usage(
            "--proof with --around needs a model whose outputs are scores; for one that ends in ArgMax, give a QUERY");
      }
      if (problem.query.ball) reject_usage("--proof is for boxes: a proof file does not cover a ball");
      query_beside_proof().check("--proof", {&first_path_, 1});
      problem.query =
          parse_query(format_query(problem.query));  // The proof is about the query as the checker reads it.
    }
    return problem;
  }

  Problem load_problem() {
    if (query_path().empty()) return load_robustness();
    // The checker reads a query multiplied out.
    Query query = read_query(query_path(), proof_.is_given() ? QueryForm::multiplied_out : QueryForm::compact);
    const std::vector<std::string> paths =
        networks_.empty() ? model_paths(query, first_path_) : model_paths(query, named_models());
    files_.assign_range(std::set(std::from_range, paths));
    files_.push_back(query_path());
    if (!assignment_folder_.empty()) prepare_assignments(query, paths);
    return pose(shapes_.load_as_functions(paths), std::move(query));
  }

  Exit verify_points() const {
    if (!second_path_.empty() || !networks_.empty() || list_.is_given()) {
      reject_usage("--labels and --largest-radius go with MODEL --around FILE, and with no query or list");
    }
    if (!assignment_folder_.empty()) {
      reject_usage("--serialise-assignments is for one query; --json has a witness for each point");
    }
    return points_.run({first_path_, shapes_, region_, label_, search_, expected_, json});
  }

  Exit verify_one() {
    const Stopwatch stopwatch;
    std::optional<Watchdog> watchdog(std::in_place, search_.timeout, [&] {
      clear_progress();
      const VerifyResult given_up{.verdict = Verdict::unknown, .reason = "it was interrupted"};
      const report::Answer answer{.result = was_interrupted() ? given_up : VerifyResult{.verdict = Verdict::timed_out},
                                  .seconds = stopwatch.elapsed().count()};
      if (html_.is_given()) {
        tell(Severity::note, "no report was written, since the search could not be stopped in time");
      }
      return announce(answer, fmt::format("{}\n", json ? to_string(describe(answer))
                                                       : std::string(to_string(answer.result.verdict))));
    });
    search_.stop = watchdog->stop();
    const Problem problem = load_problem();
    VerifyResult result = search(problem, stopwatch);
    watchdog.reset();
    const std::optional<Witness>& witness = result.witness;
    if (witness && !assignment_folder_.empty()) write_assignments(problem, *witness);
    if (result.proof) write_proof(problem, result);
    const report::Answer answer{.result = result, .graph = problem.graph, .seconds = stopwatch.elapsed().count()};
    const report::Asked asked = what_was_asked(problem);
    const Exit exit = announce(answer, json ? to_string(describe(answer, asked)) + '\n' : verdict_text(asked, result));
    if (witness_.is_given() && !witness) {
      if (std::error_code missing; std::filesystem::is_regular_file(witness_.path, missing)) {
        tell(Severity::note,
             fmt::format("there is no counterexample, and \"{}\" is left from an earlier run", witness_.path));
      }
    }
    const OutputFile none;
    deliver("", {{html_, [&] { return evidence_page(answer, asked); }},
                 {witness ? witness_ : none, [&] { return encode_npy(as_tensor(problem.graph, witness->inputs)); }}});
    return exit;
  }

  report::Asked what_was_asked(const Problem& problem) const {
    report::Asked asked{.problem = problem, .files = files_};
    if (const std::optional<Points>& points = region_.points()) {
      asked.feature_names = points->feature_names;
      const bool has_same_units = is_float(points->values.element_type()) ==
                                  is_float(problem.graph.type(problem.graph.inputs().front()).element);
      if (has_same_units) asked.point = points->values.to_reals();
    }
    return asked;
  }

  /// In the type and shape of the model's input, or flat if it has several.
  static Tensor as_tensor(const Graph& graph, const std::vector<double>& inputs) {
    if (graph.inputs().size() != 1) return Tensor::of<double>({std::ssize(inputs)}, inputs);
    const Type& type = graph.type(graph.inputs().front());
    return Tensor::of<double>(type.extents().value(), inputs)
        .as(type.element == ElementType::bfloat16 ? ElementType::float32 : type.element);
  }

  // A program that reads the output gets the standard's form, however long.
  std::string verdict_text(const report::Asked& asked, const VerifyResult& result) const {
    constexpr std::size_t most_lines = 40;
    std::string verdict = fmt::format("{}\n", to_string(result.verdict));
    if (!result.witness || !assignment_folder_.empty()) return verdict;
    const Witness& witness = *result.witness;
    if (witness.inputs.size() + witness.outputs.size() <= most_lines || !stdout_is_terminal()) {
      return verdict + format_witness(asked.problem.query, witness.inputs, witness.outputs);
    }
    return fmt::format(
        "{}{}\n{}\n", verdict, summary_of_witness(asked, witness),
        stdout_style().paint(report::Tone::faint,
                             "--html FILE shows it, --witness FILE saves it, and a pipe gets all of it"));
  }

  VerifyResult search(const Problem& problem, const Stopwatch& stopwatch) const {
    if (problem.query.regions.empty()) {
      tell(Severity::warning,
           "the query is vacuous: its bounds contradict each other, so it says nothing about the model");
    }
    VerifyOptions options = search_.for_library(stopwatch);
    options.proof = proof_.is_given();
    options.on_progress = [](const Progress& progress) {
      show_progress(report::progress_line(progress, stderr_style()));
    };
    VerifyResult result = verify(problem.graph, problem.network, problem.query, options);
    clear_progress();
    return result;
  }

  // A full disk does not cost the verdict.
  void write_proof(const Problem& problem, VerifyResult& result) const {
    try {
      if (query_path().empty()) query_beside_proof().write(format_query(problem.query));
      result.proof->save(proof_.path);
    } catch (const Error& error) {
      result.proof.reset();
      result.why_no_proof = error.diagnostics().front().message;
    }
  }

  std::filesystem::path assignment_file(const QueryTensor& tensor) const {
    return std::filesystem::path(assignment_folder_) / (tensor.name + ".pb");
  }

  // However this run ends, an earlier counterexample must not pass for its own.
  void prepare_assignments(const Query& query, const std::vector<std::string>& models) const {
    if (query.version == 1) reject_usage("--serialise-assignments needs a VNN-LIB 2.0 query, which declares tensors");
    check_folder(assignment_folder_);
    create_folder(assignment_folder_);
    std::vector<std::filesystem::path> files;
    for (const QueryTensor& tensor : query.inputs) files.push_back(assignment_file(tensor));
    for (const QueryTensor& tensor : query.outputs) files.push_back(assignment_file(tensor));
    for (const std::filesystem::path& file : files) OutputFile{{".pb"}, file}.check("--serialise-assignments", models);
    io::write_files({}, files);
  }

  void write_assignments(const Problem& problem, const Witness& witness) const {
    std::vector<io::NewFile> files;
    const auto write = [&](const std::vector<QueryTensor>& tensors, std::span<const ValueId> values,
                           std::span<const double> flat) {
      for (const auto& [tensor, value] : std::views::zip(tensors, values)) {
        const Tensor reals = Tensor::of<double>(tensor.shape, {std::from_range, flat.first(tensor.size())});
        flat = flat.subspan(tensor.size());
        const std::filesystem::path file = assignment_file(tensor);
        files.push_back(
            {file, {Buffer::of(encode_data(file, reals.as(problem.graph.type(value).element), {}, tensor.name))}});
      }
    };
    write(problem.query.inputs, problem.graph.inputs(), witness.inputs);
    write(problem.query.outputs, problem.graph.output_values(), witness.outputs);
    io::write_files(files);
  }

  Exit announce(const report::Answer& answer, const std::string& text) const {
    print(text);
    tell(explanation(answer, stderr_style()));
    const Verdict verdict = answer.result.verdict;
    if (was_interrupted() && verdict != Verdict::sat && verdict != Verdict::unsat) return end_unfinished();
    const bool lacks_proof = proof_.is_given() && !answer.result.proof;
    if (lacks_proof) {
      const std::string& why = answer.result.why_no_proof;
      tell(Severity::error, "no proof was written: " + (why.empty() ? "the search did not end" : why));
      if (std::error_code missing; std::filesystem::is_regular_file(proof_.path, missing)) {
        tell(Severity::note, fmt::format("\"{}\" is left from an earlier run", proof_.path));
      }
    }
    if (!meets_expectation(verdict, expected_)) return Exit::failed;
    return lacks_proof ? Exit::refused : Exit::done;
  }

  std::string first_path_;
  std::string second_path_;
  std::vector<std::string> networks_;
  std::string assignment_folder_;
  std::string expected_;
  OutputFile proof_ = OutputFile::proof();
  OutputFile html_ = OutputFile::html();
  OutputFile witness_{{".npy"}};
  std::vector<std::string> files_;  // Those that the problem was read from.
  std::optional<std::int64_t> label_;
  SearchOptions search_;
  VerifyList list_;
  VerifyPoints points_;
  RegionOptions region_;
  ShapeOptions shapes_;
};

}  // namespace

std::unique_ptr<Command> verify_command() { return std::make_unique<Verify>(); }

}  // namespace nir::cli
