#include "kernels/cpu/product.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/cpu/panel.hpp"

namespace bulkmetrics::kernels {
namespace {

/// The cells of one task. Their sums stay in the second-level cache while the counts pass by.
constexpr i64 kMostCells = 24;
constexpr i64 kMostColumns = kMostCells * kTerms;
static_assert(kMostColumns % kStripColumns == 0 && kLargestSingle <= 8);

/// Rounds away the last three bits. A product with a count is then exact, and so a sum of products
/// is the same with fused multiply-add as without.
double shortened(double sum) {
  return std::bit_cast<double>((std::bit_cast<u64>(sum) + 4) & ~u64{7});
}

/// The terms of some cells that are not 0 in every bucket. Each is a column of the product.
struct Columns {
  std::array<i32, kMostColumns> terms{};  // Each is cell * kTerms + term.
  i64 size = 0;

  Columns(const Sums* sums, i64 cells, i64 buckets) {
    for (i32 term = 0; term < cells * kTerms; ++term) {
      const Sums* cell = sums + term / kTerms * buckets;
      const auto counts = [&](const Sums& bucket) { return bucket.of[term % kTerms] != 0; };
      if (std::any_of(cell, cell + buckets, counts)) terms[size++] = term;
    }
  }

  i64 strips() const { return divide_up(size, kStripColumns); }

  void pack(const Sums* sums, i64 buckets, double* packed) const {
    for (i64 column = 0; column < strips() * kStripColumns; ++column) {
      const i32 term = terms[min(column, size - 1)];
      const Sums* cell = sums + term / kTerms * buckets;
      double* target =
          packed + column / kStripColumns * buckets * kStripColumns + column % kStripColumns;
      for (i64 bucket = 0; bucket < buckets; ++bucket)
        target[bucket * kStripColumns] = shortened(cell[bucket].of[term % kTerms]);
    }
  }
};

void multiply_panel([[maybe_unused]] Isa isa, const Panel& panel) {
#ifdef __x86_64__
  if (isa == Isa::Avx512) return multiply_avx512(panel);
  if (isa == Isa::Avx2) return multiply_avx2(panel);
#endif
  multiply_baseline(panel);
}

/// `room` takes a panel of counts and the packed sums.
void multiply_part(Isa isa, const BucketProduct& product, Range cells, Range lanes, double* room) {
  const Sums* sums = product.sums + cells.begin * product.buckets;
  const Columns columns(sums, cells.size(), product.buckets);
  double* strips = room + product.buckets * kPanelLanes;
  columns.pack(sums, product.buckets, strips);
  // The terms that are no column read the zeros after the last.
  alignas(64) std::array<double, (kMostColumns + 1) * kPanelLanes> products{};
  std::array<const double*, kMostColumns> of_term;
  of_term.fill(&products[kMostColumns * kPanelLanes]);
  for (i64 column = 0; column < columns.size; ++column)
    of_term[columns.terms[column]] = &products[column * kPanelLanes];
  for (i64 first = lanes.begin; first < lanes.end; first += kPanelLanes) {
    if (columns.size > 0) {
      multiply_panel(
          isa, {strips, columns.strips(), product.buckets,
                product.counts + count_place(product.buckets, 0, first), room, products.data()});
    }
    const i64 used = min(kPanelLanes, lanes.end - first);
    for (i64 cell = 0; cell < cells.size(); ++cell) {
      const double* const* own = &of_term[cell * kTerms];
      Sums* target = product.products + (cells.begin + cell) * product.lanes + first;
      for (i64 lane = 0; lane < used; ++lane) {
        __builtin_prefetch(target + lane + kPanelLanes, 1);
        target[lane] = {{own[0][lane], own[1][lane], own[2][lane], own[3][lane]}};
      }
    }
  }
}

}  // namespace

void multiply(Workers& workers, Memory& memory, Isa isa, const BucketProduct& product) {
  constexpr i64 kSumsInCache = 16384;
  constexpr i64 kTasksPerWorker = 4;
  constexpr i64 kLongestTask = 1 << 14;  // In lanes. A job can be cancelled only between tasks.
  if (product.cells == 0) return;
  // Three cells fill two strips.
  const i64 cells = clamped<i64>(kSumsInCache / product.buckets / 3 * 3, 6, kMostCells);
  const i64 groups = divide_up(product.cells, cells);
  const i64 wanted = divide_up(kTasksPerWorker * workers.size(), groups);
  const i64 lanes =
      min(divide_up(divide_up(product.lanes, wanted), kPanelLanes) * kPanelLanes, kLongestTask);
  const i64 parts = divide_up(product.lanes, lanes);
  const i64 room = product.buckets * (kPanelLanes + cells * kTerms);
  // Each worker's room starts on a cache line, as the vectors need.
  const i64 stride = divide_up(room, 8) * 8;
  const Array<double> rooms(memory, stride * workers.size());
  workers.run(groups * parts, [&](i64 task, int worker) {
    const i64 cell = task / parts * cells;
    const i64 lane = task % parts * lanes;
    multiply_part(isa, product, {cell, min(cell + cells, product.cells)},
                  {lane, min(lane + lanes, product.lanes)}, rooms.data() + worker * stride);
  });
}

}  // namespace bulkmetrics::kernels
