#pragma once

#include <optional>

#include <nir/graph.hpp>

// Classifiers as scikit-learn's exporters write them: a label, and a map from the labels to their probabilities.
namespace nir::passes {

// The stored list in which a node looks up the result of an ArgMax, if that is what it does.
std::optional<Tensor> looked_up_labels(const Graph& graph, const Node& node);

// Without the outputs that are a ZipMap's, unless there are no others.
Graph without_maps(const Graph& graph);

// A classifier as the verifier takes it. An output that is a ZipMap's becomes the tensor of its values, and a label
// that is a string becomes the position of its class. Each keeps its name. Other graphs stay as they are.
Graph with_numeric_outputs(const Graph& model);

// If just one output is the class of a single point, a graph whose only output is the scores that choose it.
// Throws `Error` if its labels are numbers other than their positions.
std::optional<Graph> scores_behind_label(const Graph& model);

}  // namespace nir::passes
