// The innermost loops of the matrix product: some columns of sums times a panel of counts.
#pragma once

#include "kernels/common/bucket_tables.hpp"

namespace bulkmetrics::kernels {

/// The products of this many columns and a few vectors of lanes fill the registers.
constexpr i64 kStripColumns = 6;

struct Panel {
  const double* strips;  // [strip][bucket][column]
  i64 strip_count;
  i64 buckets;
  const u8* counts;  // [bucket][lane]

  double* scratch;   // It has room for [bucket][lane].
  double* products;  // [strip][column][lane]
};

/// panel_simd.cpp is compiled once for each instruction set and defines one of these.
void multiply_baseline(const Panel& panel);
void multiply_avx2(const Panel& panel);
void multiply_avx512(const Panel& panel);

}  // namespace bulkmetrics::kernels
