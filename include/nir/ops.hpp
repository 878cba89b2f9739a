#pragma once

// Every operator, by family.
#include <nir/ops/activation.hpp>
#include <nir/ops/binary.hpp>
#include <nir/ops/cast.hpp>
#include <nir/ops/control.hpp>
#include <nir/ops/convolution.hpp>
#include <nir/ops/fixed_point.hpp>
#include <nir/ops/fourier.hpp>
#include <nir/ops/generator.hpp>
#include <nir/ops/indexing.hpp>
#include <nir/ops/linear.hpp>
#include <nir/ops/ml.hpp>
#include <nir/ops/movement.hpp>
#include <nir/ops/normalization.hpp>
#include <nir/ops/pooling.hpp>
#include <nir/ops/quantized.hpp>
#include <nir/ops/quantized_microsoft.hpp>
#include <nir/ops/recurrent.hpp>
#include <nir/ops/reduction.hpp>
#include <nir/ops/regions.hpp>
#include <nir/ops/resampling.hpp>
#include <nir/ops/sequence.hpp>
#include <nir/ops/shape.hpp>
#include <nir/ops/structure.hpp>
#include <nir/ops/text.hpp>
#include <nir/ops/unary.hpp>
