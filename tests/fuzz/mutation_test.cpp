#include <filesystem>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <nir/load.hpp>
#include <nir/save.hpp>

#include "fuzz/dialects.hpp"
#include "fuzz/exercise.hpp"
#include "fuzz/mutate.hpp"
#include "fuzz/proofs.hpp"
#include "src/io/file.hpp"
#include "src/tflite/tflite.hpp"

namespace nir::fuzz {
namespace {

using Exercise = bool (*)(std::string_view);

std::vector<std::string> example_files(std::string_view extension) {
  std::set<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator("models")) {
    if (entry.path().extension() == extension) paths.insert(entry.path());
  }
  std::vector<std::string> files;
  for (const std::filesystem::path& path : paths) files.emplace_back(io::read_file(path).text());
  return files;
}

// Any exception but nir's own, like any crash, fails the test. Both outcomes must occur, or the mutations reach
// nothing.
template <class Mutate>
void expect_answers_or_refusals(const std::vector<std::string>& files, Exercise exercise, const Mutate& mutate,
                                unsigned seeds = 1000) {
  int accepted = 0;
  int refused = 0;
  for (const auto [number, original] : std::views::enumerate(files)) {
    for (unsigned seed = 0; seed < seeds; ++seed) {
      SCOPED_TRACE("file " + std::to_string(number) + " with seed " + std::to_string(seed));
      std::mt19937 random(seed);
      ASSERT_NO_THROW(++(exercise(mutate(original, random)) ? accepted : refused));
    }
  }
  EXPECT_GT(accepted, 50);
  EXPECT_GT(refused, 50);
}

TEST(Mutation, OfAModelsStructure) {
  expect_answers_or_refusals(
      example_files(".onnx"), exercise_model,
      [](const std::string& model, std::mt19937& random) { return mutate_structure(model, random).value(); });
}

TEST(Mutation, OfAModelToVerify) {
  expect_answers_or_refusals(
      example_files(".onnx"), exercise_verifier,
      [](const std::string& model, std::mt19937& random) { return mutate_structure(model, random).value(); }, 100);
}

TEST(Mutation, OfAModelsBytes) { expect_answers_or_refusals(example_files(".onnx"), exercise_model, mutate_bytes); }

TEST(Mutation, OfTheTextForm) {
  expect_answers_or_refusals({to_onnx_text(load("models/convnet.onnx"))}, exercise_text, mutate_bytes);
}

TEST(Mutation, OfATfliteModel) {
  const auto mutate = [](std::string model, std::mt19937& random) {
    mutate_number(model, random);
    return model;
  };
  expect_answers_or_refusals({tflite::write(load("models/convnet.onnx"))}, exercise_tflite, mutate);
}

TEST(Mutation, OfAQuery) { expect_answers_or_refusals(example_files(".vnnlib"), exercise_query, mutate_bytes); }

TEST(Mutation, OfAProof) {
  const std::vector<std::string> proofs = example_proofs();
  for (const std::string& proof : proofs) EXPECT_TRUE(exercise_proof(proof));
  expect_answers_or_refusals(proofs, exercise_proof, mutate_bytes);
}

TEST(Mutation, OfAnArray) { expect_answers_or_refusals(example_files(".npy"), exercise_npy, mutate_bytes); }

}  // namespace
}  // namespace nir::fuzz
