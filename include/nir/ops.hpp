#pragma once

// Every operator, by family.
#include <nir/ops/control.hpp>
#include <nir/ops/structure.hpp>
