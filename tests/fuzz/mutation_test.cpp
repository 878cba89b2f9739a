#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "fuzz/exercise.hpp"
#include "fuzz/mutate.hpp"
#include "src/io/file.hpp"

namespace nir::fuzz {
namespace {

using Exercise = bool (*)(std::string_view);

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder, std::string_view extension) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == extension) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

// Any exception but nir's own, like any crash, fails the test. Both outcomes must occur, or the mutations reach
// nothing.
template <class Mutate>
void expect_answers_or_refusals(std::string_view extension, Exercise exercise, const Mutate& mutate) {
  int accepted = 0;
  int refused = 0;
  for (const std::filesystem::path& path : files_in("models", extension)) {
    const std::string original(io::read_file(path).text());
    for (unsigned seed = 0; seed < 1000; ++seed) {
      SCOPED_TRACE(path.string() + " with seed " + std::to_string(seed));
      std::mt19937 random(seed);
      ASSERT_NO_THROW(++(exercise(mutate(original, random)) ? accepted : refused));
    }
  }
  EXPECT_GT(accepted, 50);
  EXPECT_GT(refused, 50);
}

TEST(Mutation, OfAModelsStructure) {
  expect_answers_or_refusals(".onnx", exercise_model, [](const std::string& model, std::mt19937& random) {
    return mutate_structure(model, random).value();
  });
}

TEST(Mutation, OfAModelsBytes) { expect_answers_or_refusals(".onnx", exercise_model, mutate_bytes); }

TEST(Mutation, OfAQuery) { expect_answers_or_refusals(".vnnlib", exercise_query, mutate_bytes); }

TEST(Mutation, OfAnArray) { expect_answers_or_refusals(".npy", exercise_npy, mutate_bytes); }

}  // namespace
}  // namespace nir::fuzz
