#include "bulkmetrics/accumulator.hpp"

#include <algorithm>

#include "accumulator/held_rows.hpp"
#include "accumulator/model_order.hpp"
#include "accumulator/reduce.hpp"
#include "accumulator/saved.hpp"
#include "evaluate/evaluate.hpp"
#include "evaluate/warnings.hpp"
#include "out_of_core/footprint.hpp"
#include "runtime/memory_plan.hpp"
#include "runtime/runner.hpp"
#include "storage/archive.hpp"

namespace bulkmetrics {
namespace host {
namespace {

/// Merging equal rows has a fixed cost, so it waits for about this many rows where it can.
constexpr i64 kRowsWorthMerging = i64{1} << 17;
constexpr i64 kBytesToMerge = 96;  // Merging takes this much working memory for each row.
/// A batch that needs more working memory than this is processed in several runs of rows.
constexpr i64 kMaxRunBytes = i64{1} << 28;

/// The summary of all rows so far, with the positive label even if only a later batch has it.
InputSummary expected_input(const Metadata& metadata) {
  InputSummary whole = metadata.input_summary;
  if (metadata.shape->positive) whole.labels[0].insert(*metadata.shape->positive);
  return whole;
}

/// The rows were condensed, or drawn, as they came. So the evaluation must not condense them again.
Report evaluate_sums(const Session& session, PreparedData& data, Aggregator& sums,
                     bool is_condensed, Options options) {
  options.bootstrap.condense = Condense::Never;
  Report report = evaluate(session, data, sums, make_plan(data, options), options);
  const auto mark = [&](Estimate& estimate) {
    estimate.condensed = is_condensed && estimate.valid_resamples.has_value();
  };
  std::ranges::for_each(report.results, mark);
  std::ranges::for_each(report.comparisons, mark);
  return report;
}

}  // namespace

class Accumulation {
 public:
  Accumulation(const Options& options, const EngineOptions& engine)
      : options_(options), runner_(engine), batches_(options.memory_limit) {}

  void update(const Problem& problem) {
    const Batch batch(problem);
    if (!problem.columns().empty() && batch.size() == 0) return Batch(batch).narrow({0, 0});
    if (const Metadata& so_far = held_.rows() > 0 ? checked_.metadata : metadata_;
        so_far.input_summary.total_rows > 0)
      check_like_first(*so_far.shape, batch);
    if (hold(problem, batch)) return;
    bring_to_host();
    if (!hold(problem, batch)) add(problem, batch);
  }

  void merge(Accumulation& other, i64 cluster_offset) {
    bring_to_host();
    other.bring_to_host();
    Options comparable = other.options_;
    comparable.for_gates = options_.for_gates;  // These two do not change what is kept.
    comparable.memory_limit = options_.memory_limit;
    if (to_bytes(options_).text() != to_bytes(comparable).text())
      throw InputError("the accumulators have different options");
    if (!other.metadata_.shape) return;
    Metadata theirs = other.metadata_;
    std::vector<std::size_t> order;
    if (rows() > 0) order = order_of_models(metadata_.shape->models, theirs.shape->models);
    reorder_models(order, theirs.shape->models);
    reorder_models(order, theirs.input_summary.outputs);
    reorder_models(order, theirs.input_summary.labels, 1);
    if (rows() > 0 && other.rows() > 0) {
      check_like_first(*metadata_.shape, *theirs.shape);
      if (metadata_.retention != theirs.retention)
        throw InputError("one accumulator has scores of 16 bits and the other has wider ones");
      check_classes(theirs.header);
    }
    Addition addition{rows() > 0 ? metadata_ : theirs, other.sums_, other.buckets_,
                      other.batches_.all()};
    if (!theirs.shape->rows.cluster && !theirs.shape->group) cluster_offset = 0;
    if (cluster_offset != 0 || !order.empty())
      addition.kept = rewritten(addition.kept, cluster_offset, order);
    addition.sums.reorder(order);
    addition.buckets.reorder(order);
    addition.metadata.input_summary = metadata_.input_summary;
    addition.metadata.input_summary.add(theirs.input_summary);
    addition.sums.decouple_from(rows(), other.rows(), options_.bootstrap.seed);
    addition.buckets.decouple_from(rows());
    commit(std::move(addition));
  }

  Report result() {
    if (held_.rows() > 0 && !metadata_.shape) {
      const Batch batch = held_.batch();
      const Problem problem = batch.problem();
      return runner_.run({&problem}, {}, options_, [&](const Session& session) {
        return evaluate_to_fit(session, problem, options_);
      });
    }
    bring_to_host();
    const InputSummary& input_summary = metadata_.input_summary;
    check_any_left(input_summary.rows, input_summary.dropped_rows,
                   metadata_.shape ? std::max<i64>(input_summary.dropped_rows, 1) : 0);
    tidy(true);
    Report report = metadata_.retention.sums ? result_of_sums()
                    : buckets_.rows() > 0    ? result_of_buckets()
                                             : result_of_rows();
    for (ModelSummary& model : report.models) {
      if (!metadata_.retention.predictions) break;
      model.threshold =
          std::ranges::find(metadata_.header.models, model.name, &ModelSummary::name)->threshold;
    }
    if (input_summary.dropped_rows > 0)
      report.warnings.insert(report.warnings.begin(), dropped_rows(input_summary.dropped_rows));
    if (gpu_failure_) report.warnings.push_back(*gpu_failure_);
    record_settings(metadata_.shape->problem(), options_, report);
    return report;
  }

  i64 rows() {
    if (held_.rows() == 0) return metadata_.input_summary.total_rows;
    const bool each_counts_once = options_.missing != Missing::Drop && !options_.ignore_label &&
                                  !checked_.metadata.shape->rows.count;
    if (each_counts_once || unchecked_rows_ == 0)
      return checked_.metadata.input_summary.total_rows + unchecked_rows_;
    bring_to_host();
    return metadata_.input_summary.total_rows;
  }

  i64 bytes() {
    tidy(true);
    return held_.rows() * held_.batch().bytes_per_row() + batches_.bytes() +
           to_bytes(metadata_, sums_, buckets_).size;
  }

  void set_progress(std::function<void(double)> progress) {
    options_.progress = std::move(progress);
  }

  void release_memory() { runner_.release_scratch(); }

  std::string save() {
    bring_to_host();
    tidy(true);
    Saved saved{options_, metadata_, sums_, buckets_};
    for (const BatchStore::PackedBatch& kept : batches_.all())
      saved.batches.push_back(kept.packed->read());
    return write_saved(saved);
  }

  void reset() {
    batches_ = BatchStore(options_.memory_limit);
    metadata_ = {};
    distinct_rows_ = 0;
    sums_ = {};
    buckets_ = {};
    gpu_failure_.reset();
    held_ = {};
    unchecked_rows_ = 0;
  }

  void restore(Saved saved) {
    // Earlier formats kept all class scores for some metrics. Such rows are added anew, so that
    // they can merge.
    const Metadata& stored = saved.metadata;
    if (stored.shape &&
        retention_for(*stored.shape, options_).predictions != stored.retention.predictions) {
      metadata_.shape = stored.shape;
      metadata_.input_summary.dropped_rows = stored.input_summary.dropped_rows;
      for (const Bytes& packed : saved.batches) update(unpack(packed).problem());
      return;
    }
    Addition addition{std::move(saved.metadata), std::move(saved.sums), std::move(saved.buckets)};
    for (const Bytes& packed : saved.batches)
      addition.kept.push_back(batches_.keep(Bytes::copy_of(packed.text())));
    commit(std::move(addition));
  }

 private:
  /// Holds what a call adds until nothing more can fail, so that an error leaves the state intact.
  struct Addition {
    Metadata metadata;  // Unlike the other fields, this also covers the earlier rows.
    RunningSums sums{};
    BucketSums buckets{};
    std::vector<BatchStore::PackedBatch> kept{};
    bool only_checks = false;  // Nothing is then kept but the metadata and the classes.
    std::vector<std::string> classes{};
  };

  /// Keeps a batch on its GPU, if it can join those there. Only one with a surprise, such as a new
  /// label, goes through the usual checks, which wait several times.
  bool hold(const Problem& problem, const Batch& batch) {
    // Class scores that are to be reduced to a few numbers would soon fill the card.
    constexpr i64 kWidestToReduce = 256;
    if (!HeldRows::gpu_of(batch) || (held_.rows() > 0 && !held_.is_like(batch)) ||
        (batch.bytes_per_row() > kWidestToReduce && retention_for(batch, options_).predictions))
      return false;
    bool is_held = false;
    runner_.run({&problem}, {}, options_, [&](const Session& session) {
      if (held_.rows() == 0) checked_ = {metadata_};
      if (!held_.append(session.workspace, batch, options_.memory_limit)) return Report{};
      if (held_.are_unsurprising(session.workspace.backend(), checked_, options_)) {
        unchecked_rows_ += batch.size();
      } else {
        Addition addition{.metadata = checked_.metadata, .only_checks = true};
        take(session, batch, addition);
        checked_ = {std::move(addition.metadata), std::move(addition.classes)};
      }
      held_.accept();
      is_held = true;
      return Report{};
    });
    return is_held;
  }

  void bring_to_host() {
    if (held_.rows() > 0) {
      const Batch batch = held_.batch();
      add(batch.problem(), batch);
    }
    held_ = {};
    unchecked_rows_ = 0;
  }

  void add(const Problem& problem, const Batch& batch) {
    Addition addition;
    Report report = runner_.run({&problem}, {}, options_, [&](const Session& session) {
      addition = {metadata_};
      take(session, batch, addition);
      return Report{};
    });
    commit(std::move(addition));
    if (!report.warnings.empty()) gpu_failure_ = report.warnings[0];
  }

  void take(const Session& session, const Batch& batch, Addition& addition) const {
    Metadata& metadata = addition.metadata;
    if (metadata.input_summary.total_rows == 0)
      metadata = {batch.shape(), retention_for(batch, options_), metadata.input_summary};
    const double row_bytes =
        footprint_of(batch.problem(), options_, session.workspace.device() != kHost).row +
        kBytesToMerge;
    i64 room = std::min(options_.memory_limit.value_or(kernels::kNoLimit) / 2, kMaxRunBytes);
    if (session.workspace.device() != kHost)
      room = std::min(room, session.workspace.backend().free_bytes() / 2);
    session.workspace.backend().limit(room);
    const i64 step = std::max<i64>(static_cast<i64>(static_cast<double>(room) / row_bytes), 256);
    for (i64 begin = 0; begin == 0 || begin < batch.size(); begin += step) {
      Batch run = batch;
      run.narrow({begin, std::min(begin + step, batch.size())});
      Workspace workspace = session.workspace.fresh();
      counting_rows_from(begin, [&] { take_run(workspace, std::move(run), addition); });
      session.poll();
    }
  }

  void take_run(Workspace& workspace, Batch batch, Addition& addition) const {
    Metadata& metadata = addition.metadata;
    const Batch given = batch;
    const Problem problem = given.problem();
    const Preparation preparation(workspace, problem, filter_of(options_),
                                  {.partial = true, .clusters = false});
    const InputSummary own = preparation.input_summary();
    const i64 rows_before = metadata.input_summary.total_rows;
    metadata.input_summary.add(own);
    if (own.rows == 0) return;

    const InputSummary whole = expected_input(metadata);
    PreparedData data = preparation.encode(&whole);
    data.rows_before = rows_before;
    const Plan plan = make_plan(data, options_);
    if (rows_before == 0) metadata.header = {data.classes, describe(data).models, {}};

    addition.classes = data.classes;
    if (addition.only_checks) return;
    if (metadata.retention.sums) {
      for (i32 number = 0; number < preparation.slicings(); ++number)
        data.slicings.push_back(preparation.slicing(number));
      RunningSums sums(data, plan, options_.bootstrap, sums_);
      addition.sums.check_room_for(sums);
      return addition.sums.add(workspace.cpu(), options_.bootstrap, std::move(sums));
    }
    if (own.rows < batch.size()) keep_rows(workspace, preparation.kept_rows(), own.rows, batch);
    if (metadata.retention.predictions) {
      if (metadata_.input_summary.rows > 0) check_classes(describe(data));
      keep_predictions(data, options_, batch);
    }
    if (metadata.retention.counts) add_counts(batch);
    if (metadata.retention.counts && batch.size() >= kRowsWorthMerging)
      merge_equal_rows(workspace, batch);
    for (BatchStore::PackedBatch& kept : batches_.keep(workspace, batch))
      addition.kept.push_back(std::move(kept));
  }

  std::vector<BatchStore::PackedBatch> rewritten(
      const std::vector<BatchStore::PackedBatch>& batches, i64 offset,
      const std::vector<std::size_t>& order) {
    std::vector<BatchStore::PackedBatch> moved;
    runner_.run_on(kHost, {}, [&](const Session& session) {
      for (const BatchStore::PackedBatch& kept : batches) {
        Batch batch = unpack(kept.packed->read());
        const bool shifts_groups =
            batch.group && (!batch.rows.cluster || batch.rows.cluster->name == batch.group->name);
        std::deque<std::vector<i64>> ids;
        for (std::optional<Column>* units : {&batch.rows.cluster, &batch.group}) {
          if (offset == 0 || !*units || (units == &batch.group && !shifts_groups)) continue;
          ids.emplace_back();
          for (const double id : row_ids(session.workspace.cpu(), **units))
            ids.back().push_back(static_cast<i64>(id) + offset);
          *units = Column(ids.back()).named((*units)->name);
        }
        reorder_models(order, batch.models);
        reorder_models(order, batch.summaries);
        moved.push_back(batches_.keep(pack(session.workspace, batch)));
      }
    });
    return moved;
  }

  /// The type of the scores must not change between batches, since thresholds are rounded to it.
  static void check_like_first(const Batch& first, const Batch& batch) {
    check_same_shape(first, batch);
    const auto types_in = [](const Batch& of) {
      std::vector<DataType> types;
      for (const Model& model : of.models) {
        for (const Column& column : model.scores.list)
          types.push_back(is_floating(column.type) ? column.type : DataType::Float64);
      }
      return types;
    };
    if (types_in(batch) != types_in(first))
      throw InputError("the batches differ in the type of their scores", "convert them to one");
  }

  /// When predicted classes are kept in place of scores, every batch must have the same classes.
  void check_classes(const ReportHeader& other) const {
    const Batch& shape = *metadata_.shape;
    const bool scored = std::any_of(shape.models.begin(), shape.models.end(),
                                    [](const Model& model) { return !model.scores.list.empty(); });
    if (has_class_numbers(shape.task) && scored && metadata_.retention.predictions &&
        other.classes != metadata_.header.classes)
      throw InputError("the batches' labels give the score columns different classes",
                       "pass `classes`");
  }

  void commit(Addition addition) {
    sums_.check_room_for(addition.sums);
    tidy(false);
    runner_.run_on(kHost, {}, [&](const Session& session) {
      batches_.add(session.workspace.cpu(), addition.kept);
      sums_.add(session.workspace.cpu(), options_.bootstrap, std::move(addition.sums));
    });
    buckets_.add(std::move(addition.buckets));
    metadata_ = std::move(addition.metadata);
  }

  /// Joins small batches, and merges equal rows or sums them. Unless `now`, merging waits until the
  /// rows have doubled.
  void tidy(bool now) {
    const i64 rows = batches_.rows();
    const bool sums =
        rows >= kMinItemsToCondense && !metadata_.retention.counts &&
        rows >= rows_to_sum(*metadata_.shape, std::ssize(metadata_.header.classes), options_)
                    .value_or(kMaxRows);
    const bool merges =
        metadata_.retention.counts &&
        (now ? rows > distinct_rows_ : rows >= std::max(2 * distinct_rows_, kRowsWorthMerging / 2));
    if (!merges && !sums && !now) return;
    runner_.run_on(kHost, {}, [&](const Session& session) {
      if (merges) merge_kept_rows(session.workspace);
      batches_.join_small_batches(session.workspace.cpu());
      if (sums) sum_kept_rows(session.workspace);
    });
  }

  /// Adds the rows to `buckets`, and describes them as the whole input has shown them to be.
  ReportHeader add_to(BucketSums& buckets, Workspace workspace, const Batch& batch) const {
    InputSummary whole = expected_input(metadata_);
    whole.dropped_rows = 0;  // The result itself warns of them.
    const Problem problem = batch.problem();
    const Preparation preparation(workspace, problem, filter_of(options_), {.partial = true});
    PreparedData data = preparation.encode(&whole);
    data.rows_before = buckets.rows();
    data.slicings.push_back(preparation.slicing(0));
    ReportHeader header = describe(data);
    buckets.add({problem, data, options_});
    return header;
  }

  /// The last row stays, so that a result can encode it and learn the final names of the classes.
  void sum_kept_rows(const Workspace& workspace) {
    BucketSums buckets = buckets_;
    Batch last = unpack(batches_.all().back().packed->read());
    last.narrow({last.size() - 1, last.size()});
    for (const BatchStore::PackedBatch& kept : batches_.all()) {
      Batch batch = unpack(kept.packed->read());
      if (&kept == &batches_.all().back()) batch.narrow({0, batch.size() - 1});
      if (batch.size() > 0) add_to(buckets, workspace.fresh(), batch);
    }
    batches_.replace(batches_.keep(workspace, last));
    buckets_ = std::move(buckets);
  }

  /// Merges a few batches at a time, and stops merging once the distinct rows outgrow the memory.
  void merge_kept_rows(const Workspace& workspace) {
    const i64 max_distinct =
        options_.memory_limit.value_or(kernels::kNoLimit) / kBytesToMerge / 2 + kRowsWorthMerging;
    std::vector<BatchStore::PackedBatch> done;
    i64 distinct = 0;
    i64 waiting = 0;
    for (const BatchStore::PackedBatch& kept : batches_.all()) {
      done.push_back(kept);
      waiting += kept.rows;
      const bool is_last = &kept == &batches_.all().back();
      if (distinct > max_distinct || (waiting < std::max(distinct, kRowsWorthMerging) && !is_last))
        continue;
      Workspace own = workspace.fresh();
      Batch some = join(own.cpu(), done);
      merge_equal_rows(own, some);
      done = batches_.keep(own, some);
      distinct = some.size();
      waiting = 0;
    }
    batches_.replace(std::move(done));
    distinct_rows_ = batches_.rows();
  }

  Report result_of_rows() {
    Report report = evaluate_batches(runner_, batches_.shape(), batches_, options_);
    note_vanished_slices(metadata_.input_summary.vanished_slices, report);
    return report;
  }

  Report result_of_sums() {
    return runner_.report_on(kHost, options_.progress, [&](const Session& session) {
      PreparedData data =
          data_without_rows(session.workspace, metadata_.shape->problem(), metadata_.input_summary,
                            metadata_.header, sums_.keys(), options_.missing);
      if (data.weights) sums_.rescale(data.weights->scale);
      Options options = options_;
      options.metrics = options.for_gates.metrics = {};
      for (const Metric& metric : make_plan(data, options_).metrics) {
        if (!sums_.can_compute(metric)) continue;
        options.metrics.push_back(metric.name);
        if (metric.is_for_gate) options.for_gates.metrics.push_back(metric.name);
      }
      if (sums_.has_buckets())
        return evaluate(session, data, sums_, make_plan(data, options), options);
      return evaluate_sums(session, data, sums_, sums_.is_condensed(), options);
    });
  }

  Report result_of_buckets() {
    return runner_.run_on_host_data(
        static_cast<double>(batches_.rows()), options_, [&](const Session& session) {
          BucketSums buckets = buckets_;
          ReportHeader header;
          for (const BatchStore::PackedBatch& kept : batches_.all())
            header = add_to(buckets, session.workspace.fresh(), unpack(kept.packed->read()));
          header.warnings.insert(header.warnings.end(), buckets.warnings().begin(),
                                 buckets.warnings().end());
          const Batch shape = batches_.shape();
          PreparedData data =
              data_without_rows(session.workspace, shape.problem(), metadata_.input_summary, header,
                                {{SliceKey{}}}, options_.missing);
          if (data.weights) buckets.rescale(data.weights->scale);
          return evaluate_sums(session, data, buckets, true, options_);
        });
  }

  Options options_;
  Runner runner_;
  Metadata metadata_;
  BatchStore batches_;
  i64 distinct_rows_ = 0;  // This many rows were left when equal rows were last merged.
  RunningSums sums_;
  BucketSums buckets_;
  std::optional<Warning> gpu_failure_;
  HeldRows held_;           // They follow all other rows.
  Checked checked_;         // It covers all rows but the unchecked ones, while any are held.
  i64 unchecked_rows_ = 0;  // These were held because they had no surprise.
};

}  // namespace host

Accumulator::Accumulator(const Options& options, const EngineOptions& engine)
    : state_(std::make_unique<host::Accumulation>(options, engine)) {}
Accumulator::Accumulator(Accumulator&& other) noexcept = default;
Accumulator& Accumulator::operator=(Accumulator&& other) noexcept = default;
Accumulator::~Accumulator() = default;

void Accumulator::update(const Input& batch) { state_->update(host::problem_of(batch)); }
void Accumulator::merge(const Accumulator& other, std::int64_t cluster_offset) {
  state_->merge(*other.state_, cluster_offset);
}
Report Accumulator::result() { return state_->result(); }
void Accumulator::reset() { state_->reset(); }
std::int64_t Accumulator::rows() const { return state_->rows(); }
std::int64_t Accumulator::bytes() { return state_->bytes(); }
void Accumulator::set_progress(std::function<void(double)> progress) {
  state_->set_progress(std::move(progress));
}
void Accumulator::release_memory() { state_->release_memory(); }
std::string Accumulator::save() { return state_->save(); }

Accumulator Accumulator::load(std::string_view saved, const EngineOptions& engine) {
  host::Saved contents = host::read_saved(saved);
  Accumulator accumulator(contents.options, engine);
  accumulator.state_->restore(std::move(contents));
  return accumulator;
}

}  // namespace bulkmetrics
