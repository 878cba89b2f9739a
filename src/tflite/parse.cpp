#include <algorithm>
#include <set>
#include <utility>

#include <fmt/ranges.h>
#include <tflite_generated.h>

#include "nir/fault.hpp"
#include "src/dialect/file.hpp"
#include "src/tflite/subgraphs.hpp"
#include "src/tflite/tflite.hpp"

namespace nir::tflite {
namespace {

class Parser {
 public:
  Parser(const Buffer& bytes, const std::string& title)
      : file_(bytes, title, operators()), model_(file_.root<stored::Model>()) {
    for (const stored::SignatureDef* signature : file_.list(model_.signature_defs())) {
      keys_.push_back(file_.text(signature->signature_key()));
    }
  }

  dialect::Program parse(const std::string& wanted) {
    require(model_.version() == schema_version, Fault::unsupported, "nir reads version {} of TFLite's schema, not {}",
            schema_version, model_.version());
    if (file_.list(model_.subgraphs()).empty()) throw file_.damaged("it has no graph");
    const stored::SignatureDef* signature = find_signature(wanted);
    const std::uint32_t index = signature != nullptr ? signature->subgraph_index() : 0;
    SubgraphReader reader(file_, model_, program_);
    reader.read_outermost(index);
    // Another signature may write what this one only reads.
    if (keys_.size() <= 1) reader.variables().freeze_unwritten();
    if (wanted.empty()) {
      warn_of_other_functions(signature, reader.subgraphs_read());
    } else {
      take_names(signature->inputs(), program_.inputs);
      take_names(signature->outputs(), program_.outputs);
    }

    program_.metadata = {.format = "TFLite",
                         .graph_name = file_.text(model_.subgraphs()->Get(index)->name()),
                         .description = file_.text(model_.description())};
    if (!keys_.empty()) program_.metadata.not_kept.emplace_back("TFLite's signatures");
    if (!file_.list(model_.metadata()).empty()) program_.metadata.not_kept.emplace_back("TFLite's metadata");
    program_.make_names_unique();
    dialect::name_open_dimensions(program_);
    return std::move(program_);
  }

 private:
  std::string listed_keys() const { return keys_.empty() ? "none" : fmt::format("\"{}\"", fmt::join(keys_, "\", \"")); }

  // For the empty name, the one that runs when none is named, if there is such.
  const stored::SignatureDef* find_signature(const std::string& wanted) const {
    const std::string fallback = keys_.size() == 1 ? keys_.front() : "serving_default";
    const auto found = std::ranges::find(keys_, wanted.empty() ? fallback : wanted);
    if (found != keys_.end()) return model_.signature_defs()->Get(found - keys_.begin());
    if (wanted.empty()) return nullptr;
    throw Error(Failure::usage, "unknown-name",
                fmt::format("there is no signature \"{}\"; the model has {}", wanted, listed_keys()));
  }

  void warn_of_other_functions(const stored::SignatureDef* signature, std::size_t subgraphs_read) {
    const std::size_t count = model_.subgraphs()->size();
    if (subgraphs_read == count) return;
    const std::string which = signature != nullptr
                                  ? fmt::format("that of the signature \"{}\"", file_.text(signature->signature_key()))
                                  : "the first";
    const std::string choice = keys_.size() > 1 ? "; --signature picks one of " + listed_keys() : "";
    program_.warnings.push_back(
        {.severity = Severity::warning,
         .code = "further-subgraphs",
         .message = fmt::format("the file has {} subgraphs, and nir reads only {}, with those that it runs{}", count,
                                which, choice)});
  }

  void take_names(const flatbuffers::Vector<flatbuffers::Offset<stored::TensorMap>>* names,
                  const std::vector<std::size_t>& tensors) {
    const std::set<std::size_t> known(std::from_range, tensors);
    for (const stored::TensorMap* entry : file_.list(names)) {
      if (known.contains(entry->tensor_index())) {
        program_.tensors[entry->tensor_index()].name = file_.text(entry->name());
      }
    }
  }

  dialect::File file_;
  const stored::Model& model_;
  std::vector<std::string> keys_;  // of the signatures
  dialect::Program program_{.dialect = &operators()};
};

}  // namespace

dialect::Program parse(const Buffer& bytes, const std::string& title) { return parse_signature(bytes, title, {}); }

dialect::Program parse_signature(const Buffer& bytes, const std::string& title, const std::string& signature) {
  return Parser(bytes, title).parse(signature);
}

}  // namespace nir::tflite
