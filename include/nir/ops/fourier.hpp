#pragma once

#include <nir/op.hpp>

/// Fourier transforms. A signal's last dimension is 1 if it is real, and 2 if it is complex.
namespace nir::op {

/// The discrete Fourier transform along `axis`, by default the last but one, cut or padded to `dft_length`.
struct DFT {
  static constexpr Schema schema{
      .name = "DFT", .signature = "input:T dft_length?:index axis?:int64 -> output:T", .where = "T=float", .since = 17};
  bool inverse = false;
  bool onesided = false;  ///< The signal is real, and the spectrum holds its first half only.
};
BOOST_DESCRIBE_STRUCT(DFT, (), (inverse, onesided))

/// The Fourier transforms of a signal's overlapping frames.
struct STFT {
  static constexpr Schema schema{.name = "STFT",
                                 .signature = "signal:T frame_step:I window?:T frame_length?:I -> output:T",
                                 .where = "T=float I=index",
                                 .since = 17};
  bool onesided = true;
};
BOOST_DESCRIBE_STRUCT(STFT, (), (onesided))

/// The triangular filters that take a spectrum to the mel scale.
struct MelWeightMatrix {
  static constexpr Schema schema{
      .name = "MelWeightMatrix",
      .signature =
          "num_mel_bins:I dft_length:I sample_rate:I lower_edge_hertz:F upper_edge_hertz:F ->"
          " output:number",
      .where = "I=index F=float",
      .since = 17};
  ElementType output_datatype = ElementType::float32;
};
BOOST_DESCRIBE_STRUCT(MelWeightMatrix, (), (output_datatype))

}  // namespace nir::op
