// Stages that each back end compiles in files of their own: the sweeps, which alone may fuse
// multiplications and additions, and the formulas, so that changing a metric rebuilds little.
#pragma once

#include <vector>

#include "kernels/backend.hpp"
#include "kernels/common/program.hpp"

namespace bulkmetrics::kernels {

// NOLINTBEGIN(readability-redundant-declaration): only the files that compile them define them too.
template <class Exec>
RocSweep sweep(Exec& exec, const Ranking& ranking, const SweepRequest& request);
template <class Exec>
std::vector<RocTally<double>> tally(Exec& exec, const Ranking& ranking,
                                    const SweepRequest& request);
template <class Exec>
Curves curves(Exec& exec, const Ranking& ranking, const CurveRequest& request);
template <class Exec>
Array<double> placements(Exec& exec, const Ranking& ranking);
template <class Exec>
std::vector<Choice> choose(Exec& exec, const Ranking& ranking, const ChoiceRequest& request);
template <class Exec>
Array<Sums> sum(Exec& exec, const Grouping& grouping, Range cells, const Terms& terms,
                const Units& units, const Resampling& resampling);
template <class Exec>
Array<Sums> resample_buckets(Exec& exec, const Array<Sums>& by_bucket,
                             const Resampling& resampling);
template <class Exec>
Array<Sums> sum_cells(Exec& exec, const Cells& cells, const Terms& terms, const Units& units,
                      Buckets buckets);
template <class Exec>
Array<Sums> sum_programs(Exec& exec, const Cells& cells, const std::vector<RowProgram>& programs,
                         const Units& units, Buckets buckets);
template <class Exec>
Array<BlockPiece> cut_blocks(Exec& exec, const Ranking& ranking, const SweepRequest& request,
                             Resolution resolution);
template <class Exec>
RankBlocks join_blocks(Exec& exec, const Array<BlockPiece>& pieces, i64 segments, bool weighted);
template <class Exec>
Array<Sums> influences(Exec& exec, const Ranking& ranking, const SweepRequest& request,
                       const InfluenceCarry& below);
template <class Exec>
InfluenceCarry influence_carry(Exec& exec, const Ranking& ranking, const SweepRequest& request);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define BM_COMPILE_SWEEPS(Exec)                                                                  \
  template RocSweep sweep(Exec&, const Ranking&, const SweepRequest&);                           \
  template std::vector<RocTally<double>> tally(Exec&, const Ranking&, const SweepRequest&);      \
  template Curves curves(Exec&, const Ranking&, const CurveRequest&);                            \
  template Array<double> placements(Exec&, const Ranking&);                                      \
  template std::vector<Choice> choose(Exec&, const Ranking&, const ChoiceRequest&);              \
  template Array<BlockPiece> cut_blocks(Exec&, const Ranking&, const SweepRequest&, Resolution); \
  template RankBlocks join_blocks(Exec&, const Array<BlockPiece>&, i64, bool);                   \
  template Array<Sums> influences(Exec&, const Ranking&, const SweepRequest&,                    \
                                  const InfluenceCarry&);                                        \
  template InfluenceCarry influence_carry(Exec&, const Ranking&, const SweepRequest&);           \
  template Array<Sums> resample_buckets(Exec&, const Array<Sums>&, const Resampling&);           \
  template Array<Sums> sum_cells(Exec&, const Cells&, const Terms&, const Units&, Buckets);      \
  template Array<Sums> sum_programs(Exec&, const Cells&, const std::vector<RowProgram>&,         \
                                    const Units&, Buckets);                                      \
  template Array<Sums> sum(Exec&, const Grouping&, Range, const Terms&, const Units&,            \
                           const Resampling&)

template <class Exec>
Array<double> apply_formula(Exec& exec, const Formula& formula,
                            const std::vector<Selection>& selections, i64 slices);
template <class Exec>
Array<double> compute(Exec& exec, const Program& program, const std::vector<View>& inputs,
                      Range rows);
template <class Exec>
GroupTerms group_aucs(Exec& exec, const Array<Sums>& tallies, double negative_weight);
template <class Exec>
std::vector<ResampleSummary> summarise(Exec& exec, const SummaryRequest& request);

#define BM_COMPILE_FORMULAS(Exec)                                                                  \
  template Array<double> apply_formula(Exec&, const Formula&, const std::vector<Selection>&, i64); \
  template Array<double> compute(Exec&, const Program&, const std::vector<View>&, Range);          \
  template GroupTerms group_aucs(Exec&, const Array<Sums>&, double);                               \
  template std::vector<ResampleSummary> summarise(Exec&, const SummaryRequest&)

// NOLINTEND(bugprone-macro-parentheses)
// NOLINTEND(readability-redundant-declaration)

}  // namespace bulkmetrics::kernels
