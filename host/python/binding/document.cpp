#include "binding/bindings.hpp"

#include <array>
#include <cmath>
#include <unordered_map>

#include "core/problem.hpp"

namespace bulkmetrics::python {
namespace {

nb::object number(double value) { return std::isnan(value) ? nb::none() : nb::cast(value); }

nb::object array(const std::vector<double>& values) {
  return nb::ndarray<nb::numpy, const double>(values.data(), {values.size()})
      .cast(nb::rv_policy::copy);
}

nb::dict dict_of(const SliceKey& key) {
  nb::dict values;
  for (const auto& [column, value] : key) values[nb::cast(column)] = value;
  return values;
}

class Writer {
 public:
  explicit Writer(const Report& report) : report_(report) {}

  nb::dict document() {
    nb::dict document;
    put(document, "analysis",
        std::string(kAnalyses.at(static_cast<std::size_t>(report_.analysis))));
    put(document, "task", host::name_of(report_.task));
    put(document, "backend", report_.backend);
    put(document, "backend_note", note(report_.backend_note));
    put(document, "weighted", report_.weighted);
    put(document, "classes", report_.classes);
    put(document, "models", list(report_.models));
    put(document, "results", list(report_.results));
    put(document, "comparisons", list(report_.comparisons));
    put(document, "leaderboard", list(report_.leaderboard));
    put(document, "folds", list(report_.folds));
    put(document, "estimates_632", list(report_.estimates_632));
    put(document, "weakest_slices", list(report_.weakest_slices));
    put(document, "found_slices", list(report_.found_slices));
    put(document, "gaps", list(report_.gaps));
    put(document, "confusion", list(report_.confusion));
    put(document, "curves", list(report_.curves));
    put(document, "bands", list(report_.bands));
    put(document, "reliability", list(report_.reliability));
    put(document, "residuals", list(report_.residuals));
    put(document, "findings", list(report_.findings));
    put(document, "warnings", list(report_.warnings));
    put(document, "decisions", verdict_of(report_));
    put(document, "vanished_slices", keys_of(report_.vanished_slices));
    if (report_.time_blocks) {
      nb::dict blocks;
      put(blocks, "count", report_.time_blocks->count);
      put(blocks, "length", report_.time_blocks->length);
      put(document, "time_blocks", blocks);
    }
    return document;
  }

 private:
  /// Reuses one Python string for each text. The key is its address, so it must outlive the writer.
  nb::object shared(const char* text) {
    if (text == nullptr) return nb::none();
    nb::object& made = strings_[text];
    if (!made.is_valid()) made = nb::str(text);
    return made;
  }

  template <class Value>
  void put(nb::dict& record, const char* field, Value&& value) {
    record[shared(field)] = std::forward<Value>(value);
  }

  static nb::object note(const std::string& text) {
    return text.empty() ? nb::none() : nb::cast(text);
  }

  template <class Record>
  nb::list list(const std::vector<Record>& records) {
    nb::list dicts;
    for (const Record& record : records) {
      nb::dict fields;
      write(record, fields);
      dicts.append(fields);
    }
    return dicts;
  }

  void write_model(std::int32_t model, nb::dict& out) {
    put(out, "model", model == kNoModel ? nb::none() : nb::cast(report_.models[model].name));
  }

  nb::dict key_of(std::int32_t slice) const { return dict_of(report_.slices[slice].key); }

  template <class Record>
  void write_place(const Record& record, nb::dict& out) {
    write_model(record.model, out);
    put(out, "slice", key_of(record.slice));
  }

  template <class Record>
  void write_quantity(const Record& record, nb::dict& out) {
    const Quantity& quantity = report_.quantities[record.quantity];
    put(out, "metric", shared(quantity.metric.c_str()));
    put(out, "class", quantity.class_);
    put(out, "average",
        shared(quantity.average == Average::None ? nullptr : host::name_of(quantity.average)));
    if (quantity.feature) put(out, "feature", quantity.feature);
  }

  void write_interval(const Estimate& estimate, nb::dict& out) {
    constexpr std::array<const char*, 10> kMethods = {
        nullptr,     "percentile",  "bca",   "wilson",  "delong",
        "student_t", "corrected_t", "mover", "widened", "debiased"};
    put(out, "low", number(estimate.low));
    put(out, "high", number(estimate.high));
    put(out, "std_error", number(estimate.std_error));
    put(out, "interval",
        shared(kMethods.at(static_cast<std::size_t>(estimate.interval.value_or(Interval::Auto)))));
    put(out, "valid_resamples", estimate.valid_resamples);
    put(out, "condensed", estimate.condensed);
    put(out, "note", note(estimate.note));
  }

  void write(const ModelSummary& model, nb::dict& out) {
    put(out, "name", model.name);
    put(out, "threshold", model.threshold);
    if (model.training_runs > 0) put(out, "training_runs", model.training_runs);
  }

  void write(const Result& result, nb::dict& out) {
    write_place(result, out);
    put(out, "fold", report_.slices[result.slice].fold);
    write_quantity(result, out);
    put(out, "rows", report_.slices[result.slice].rows);
    put(out, "weight", report_.slices[result.slice].weight);
    put(out, "value", number(result.value));
    put(out, "unweighted", number(result.unweighted));
    write_interval(result, out);
    if (!std::isnan(result.majority_baseline))
      put(out, "majority_baseline", result.majority_baseline);
    if (report_.analysis == Analysis::Drift) {
      put(out, "noise", number(result.noise));
      put(out, "reference", number(result.reference));
    }
    if (report_.slices[result.slice].is_for_gate) put(out, "for_gate", true);
    if (result.is_clearly_worse) put(out, "clearly_worse", true);
    if (!result.resamples.empty()) put(out, "resamples", array(result.resamples));
  }

  void write(const Comparison& comparison, nb::dict& out) {
    write_place(comparison, out);
    put(out, "baseline",
        report_.analysis == Analysis::Drift ? "reference"
                                            : report_.models[comparison.baseline].name);
    write_quantity(comparison, out);
    put(out, "value", number(comparison.value));
    write_interval(comparison, out);
    put(out, "p_value", number(comparison.p_value));
    put(out, "p_adjusted", number(comparison.p_adjusted));
  }

  void write(const LeaderboardEntry& entry, nb::dict& out) {
    const Result& result = report_.results[entry.result];
    write_model(result.model, out);
    write_quantity(result, out);
    put(out, "value", number(result.value));
    put(out, "low", number(result.low));
    put(out, "high", number(result.high));
    put(out, "rank", entry.rank);
    put(out, "rank_low", entry.rank_low);
    put(out, "rank_high", entry.rank_high);
    put(out, "p_value", number(entry.p_value));
  }

  void write(const FoldSummary& folds, nb::dict& out) {
    write_model(folds.model, out);
    write_quantity(folds, out);
    put(out, "mean", number(folds.mean));
    put(out, "std", number(folds.std));
    put(out, "count", folds.count);
  }

  void write(const Estimate632& estimate, nb::dict& out) {
    write_model(estimate.model, out);
    write_quantity(estimate, out);
    put(out, "apparent", number(estimate.apparent));
    put(out, "out_of_bag", number(estimate.out_of_bag));
    put(out, "no_information", number(estimate.no_information));
    put(out, "point632", number(estimate.point632));
    put(out, "point632_plus", number(estimate.point632_plus));
  }

  void write(const Finding& finding, nb::dict& out) {
    put(out, "code", finding.code);
    put(out, "message", finding.message);
    write_model(finding.model, out);
    put(out, "slice", finding.slice ? key_of(*finding.slice) : nb::dict());
    put(out, "feature", finding.feature);
  }

  void write(const WeakSlice& weak, nb::dict& out) {
    const Result& result = report_.results[weak.result];
    write_place(result, out);
    write_quantity(result, out);
    put(out, "rows", report_.slices[result.slice].rows);
    put(out, "value", number(result.value));
    put(out, "low", number(result.low));
    put(out, "high", number(result.high));
    put(out, "rest", number(weak.rest));
    put(out, "z", number(weak.z));
    put(out, "p_value", number(weak.p_value));
    put(out, "p_adjusted", number(weak.p_adjusted));
  }

  void write(const FoundSlice& found, nb::dict& out) {
    write_place(found, out);
    put(out, "baseline",
        found.baseline ? nb::cast(report_.models[*found.baseline].name) : nb::none());
    write_quantity(found, out);
    put(out, "rows", found.rows);
    put(out, "held_out_rows", report_.slices[found.slice].rows);
    put(out, "value", number(found.value));
    put(out, "rest", number(found.rest));
    write_interval(found, out);
    put(out, "p_value", number(found.p_value));
    put(out, "p_adjusted", number(found.p_adjusted));
    put(out, "where", found.where);
  }

  void write(const Gap& gap, nb::dict& out) {
    write_model(gap.model, out);
    put(out, "by", nb::str(",").attr("join")(gap.by));
    write_quantity(gap, out);
    put(out, "value", number(gap.value));
    put(out, "low", number(gap.low));
    put(out, "high", number(gap.high));
    put(out, "ratio", number(gap.ratio));
    put(out, "ratio_low", number(gap.ratio_low));
    put(out, "ratio_high", number(gap.ratio_high));
    put(out, "lowest", gap.lowest ? nb::object(key_of(*gap.lowest)) : nb::none());
    put(out, "highest", gap.highest ? nb::object(key_of(*gap.highest)) : nb::none());
    put(out, "note", note(gap.note));
    if (gap.is_for_gate) put(out, "for_gate", true);
  }

  void write(const ConfusionMatrix& matrix, nb::dict& out) {
    write_place(matrix, out);
    const std::size_t classes = report_.classes.size();
    put(out, "matrix", array(matrix.cells).attr("reshape")(classes, classes));
  }

  void write(const Curve& curve, nb::dict& out) {
    write_place(curve, out);
    put(out, "class", curve.class_);
    put(out, "threshold", array(curve.threshold));
    put(out, "tp", array(curve.tp));
    put(out, "fp", array(curve.fp));
    put(out, "fpr", array(curve.fpr));
    put(out, "tpr", array(curve.tpr));
    put(out, "precision", array(curve.precision));
    if (!curve.cost.empty()) put(out, "cost", array(curve.cost));
  }

  void write(const Band& band, nb::dict& out) {
    write_place(band, out);
    put(out, "class", band.class_);
    put(out, "curve", band.kind == BandKind::Roc ? "roc" : "pr");
    put(out, "coverage", "pointwise");
    put(out, "resamples", band.resamples);
    put(out, "grid", array(band.grid));
    put(out, "value", array(band.value));
    put(out, "low", array(band.low));
    put(out, "high", array(band.high));
  }

  void write(const Reliability& curve, nb::dict& out) {
    write_place(curve, out);
    put(out, "predicted", array(curve.predicted));
    put(out, "observed", array(curve.observed));
    put(out, "weight", array(curve.weight));
  }

  void write(const Residuals& residuals, nb::dict& out) {
    write_place(residuals, out);
    put(out, "predicted", array(residuals.predicted));
    put(out, "mean", array(residuals.mean));
    put(out, "deviation", array(residuals.deviation));
    put(out, "edges", array(residuals.edges));
    put(out, "weight", array(residuals.weight));
  }

  void write(const Warning& warning, nb::dict& out) {
    put(out, "code", warning.code);
    put(out, "message", warning.message);
  }

  const Report& report_;
  std::unordered_map<const char*, nb::object> strings_;
};

}  // namespace

nb::list keys_of(const std::vector<SliceKey>& keys) {
  nb::list dicts;
  for (const SliceKey& key : keys) dicts.append(dict_of(key));
  return dicts;
}

nb::dict verdict_of(const Report& report) {
  const auto names_of = [&](const std::vector<std::int32_t>& models) {
    nb::list names;
    for (const std::int32_t model : models) names.append(report.models[model].name);
    return names;
  };
  const Verdict& verdict = report.verdict;
  nb::dict fields;
  fields["best_model"] =
      verdict.best_model ? nb::cast(report.models[*verdict.best_model].name) : nb::none();
  fields["rivals"] = names_of(verdict.rivals);
  fields["untested"] = names_of(verdict.untested);
  fields["differences"] = verdict.differences;
  return fields;
}

nb::dict document_of(const Report& report) { return Writer(report).document(); }

}  // namespace bulkmetrics::python
