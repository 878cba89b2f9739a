#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <nir/diff.hpp>

#include "src/review/diff/matching.hpp"
#include "src/review/diff/settings.hpp"

// What a caller sees of two models: their inputs, outputs and metadata.
namespace nir::review {

// An input or an output, by its position in each model that has it.
using Port = Both<std::optional<std::size_t>>;

// `subject` is `input` or `output`.
std::vector<Port> pair_ports(const Both<const Model*>& models, Change::Subject subject);

// It has no details if nothing changed.
Change change_of_port(const Both<const Model*>& models, Change::Subject subject, const Port& port);

std::vector<Change> changes_of_metadata(const Metadata& first, const Metadata& second);

// A detail for each name whose values differ.
std::vector<Change::Detail> differing_entries(const Both<std::map<std::string, Setting>>& entries);

}  // namespace nir::review
