#pragma once

// The whole public interface.
#include <nir/builder.hpp>
#include <nir/check.hpp>
#include <nir/data.hpp>
#include <nir/data_file.hpp>
#include <nir/diagnostic.hpp>
#include <nir/evaluator.hpp>
#include <nir/expressions.hpp>
#include <nir/file.hpp>
#include <nir/graph.hpp>
#include <nir/limits.hpp>
#include <nir/load.hpp>
#include <nir/model.hpp>
#include <nir/npy.hpp>
#include <nir/ops.hpp>
#include <nir/passes.hpp>
#include <nir/random_inputs.hpp>
#include <nir/save.hpp>
#include <nir/test_data.hpp>
#include <nir/traversal.hpp>
#include <nir/zoo.hpp>
