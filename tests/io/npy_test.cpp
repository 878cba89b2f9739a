#include <cstddef>
#include <cstdint>
#include <string>

#include <gtest/gtest.h>
#include <nir/diagnostic.hpp>
#include <nir/npy.hpp>

// tests/python/cli/test_run.py compares every variant with NumPy.
namespace nir {
namespace {

std::string npy(const std::string& dictionary, const std::string& elements = "") {
  return "\x93NUMPY" + std::string{1, 0, static_cast<char>(dictionary.size()), 0} + dictionary + elements;
}

TEST(Npy, ReadsHeadersOfOtherWriters) {
  EXPECT_EQ(decode_npy(npy(R"({"shape":(2L,1L),"fortran_order":False,"descr":"u1"})", "ab")),
            Tensor::of<std::uint8_t>({2, 1}, {'a', 'b'}));
}

TEST(Npy, AnyByteButZeroIsTrue) {
  EXPECT_EQ(decode_npy(npy("{'descr': '|b1', 'fortran_order': False, 'shape': ()}", "\x07")), Tensor::scalar(true));
}

TEST(Npy, WidensWhatNumpyLacks) {
  const Tensor reals = Tensor::list<float>({1.5, -2});
  EXPECT_EQ(decode_npy(encode_npy(reals.as(ElementType::bfloat16))), reals);
  const Tensor codes = Tensor::list<std::int8_t>({-8, 7});
  EXPECT_EQ(decode_npy(encode_npy(codes.as(ElementType::int4))), codes);
}

TEST(Npy, ElementsStartAtAMultipleOf64) { EXPECT_EQ(encode_npy(Tensor::scalar(1.0)).size() % 64, sizeof(double)); }

TEST(Npy, RefusesEveryTruncation) {
  const std::string whole = encode_npy(Tensor::of<float>({2, 2}, {1, 2, 3, 4}));
  for (std::size_t size = 0; size < whole.size(); ++size) EXPECT_THROW(decode_npy(whole.substr(0, size)), Error);
}

TEST(Npy, RefusesShapesThatTheFileCannotHold) {
  for (const std::string shape :
       {"(1000000000000,)", "(4294967296, 4294967296)", "(-1,)", "(99999999999999999999,)", "(,"}) {
    EXPECT_THROW(decode_npy(npy("{'descr': '<f4', 'fortran_order': True, 'shape': " + shape + "}")), Error) << shape;
  }
}

}  // namespace
}  // namespace nir
