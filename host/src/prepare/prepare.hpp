// The steps of `prepare`, for rows that come in blocks.
#pragma once

#include <deque>

#include "bulkmetrics/errors.hpp"
#include "prepare/data.hpp"
#include "prepare/input_summary.hpp"
#include "prepare/labels.hpp"

namespace bulkmetrics::host {

/// What a block of rows is wanted for. It spares staging and encoding the rest.
struct Purpose {
  bool partial = false;
  std::optional<i32> slicing{};  // By default all.
  bool clusters = true;
};

class Preparation {
 public:
  /// Stages and checks every column.
  Preparation(Workspace& workspace, const Problem& problem, Missing missing, Purpose purpose = {});

  Outline outline() const;
  const i64* kept_rows() const { return intake_.kept_rows(); }
  /// All but the slicings. There must be rows. `whole` is the sum of all blocks' outlines.
  Data encode(const Outline* whole = nullptr) const;

  /// The whole data comes first, and folds last.
  i32 slicings() const { return static_cast<i32>(slices_.size()) + (folds_.empty() ? 1 : 2); }
  Slicing slicing(i32 number) const;

 private:
  const Staged* output(std::size_t model) const;

  Workspace& workspace_;
  const Problem& problem_;
  Purpose purpose_;
  std::vector<ModelData> models_;
  Intake intake_;
  std::deque<std::vector<Column>> ordered_;
  ClassColumns labels_;
  std::vector<const Staged*> scores_;
  std::vector<ClassColumns> predictions_;
  const Staged* weight_ = nullptr;
  const Staged* count_ = nullptr;
  const Staged* cluster_ = nullptr;
  const Staged* group_ = nullptr;
  std::vector<const Staged*> folds_;  // The repeat and the fold, where given.
  std::vector<const Staged*> features_;
  std::vector<std::vector<const Staged*>> slices_;
};

Warning dropped_rows(i64 rows);

/// Runs `work` on a block of rows, and has its errors number them as the whole input does.
template <class Work>
auto counting_rows_from(i64 first, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    if (!error.row()) throw;
    throw InputError(error.problem(), error.advice(), *error.row() + first);
  }
}

/// What `Preparation::encode` decides from the outline alone.
struct Description {
  std::vector<std::string> classes;
  std::vector<ModelSummary> models;
  std::vector<Warning> warnings;

  BM_FIELDS(classes, models, warnings)
};

Description describe(const Data& data);

/// The data of a problem whose rows are `elsewhere`. `keys` has those of each slicing.
Data data_without_rows(Workspace& workspace, const Problem& problem, const Outline& whole,
                       const Description& description, std::vector<std::vector<SliceKey>> keys,
                       Tallier& elsewhere);

}  // namespace bulkmetrics::host
