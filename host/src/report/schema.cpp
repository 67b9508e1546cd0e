#include "report/schema.hpp"

namespace bulkmetrics::host {
namespace {

constexpr RecordsIn<ModelSummary> kModel{&Report::models};
constexpr RecordsIn<Slice> kSlice{&Report::slices};
constexpr RecordsIn<Quantity> kQuantity{&Report::quantities};
constexpr RecordsIn<Result> kResult{&Report::results};

bool is_drift(const Report& report) { return report.analysis == Analysis::Drift; }

template <class Record, class Index>
Field model_field(RecordsIn<Record> of, Index index, const char* name = "model") {
  return via(of("", index), kModel(name, &ModelSummary::name));
}

template <class Record, class Index>
Field slice_field(RecordsIn<Record> of, Index index, const char* name = "slice") {
  return via(of("", index), kSlice(name, &Slice::key));
}

template <class Record>
Fields place_fields(RecordsIn<Record> of) {
  return {model_field(of, &Record::model), slice_field(of, &Record::slice)};
}

Fields quantity_fields(const Field& index, std::initializer_list<Analysis> with_feature = {}) {
  const auto unless_single = [](const Report& /*report*/, FieldValue name) -> FieldValue {
    return std::get<std::string>(name) == name_of_choice(Average::None) ? nullptr : std::move(name);
  };
  return {via(index, kQuantity("metric", &Quantity::metric)),
          via(index, kQuantity("class", &Quantity::class_)),
          via(index, changed(kQuantity("average", &Quantity::average), unless_single)),
          via(index, if_set(kQuantity("feature", &Quantity::feature), with_feature))};
}

template <class Record>
Fields limit_fields(RecordsIn<Record> of) {
  return {of("low", &Record::low), of("high", &Record::high)};
}

template <class Record>
Fields method_fields(RecordsIn<Record> of) {
  return {of("std_error", &Record::std_error), of("interval", &Record::interval),
          of("valid_resamples", &Record::valid_resamples), of("note", &Record::note)};
}

template <class Record>
Fields test_fields(RecordsIn<Record> of) {
  return {of("p_value", &Record::p_value), of("p_adjusted", &Record::p_adjusted)};
}

Fields details(Fields fields) {
  for (Field& field : fields) field = detail(field);
  return fields;
}

Field results_section() {
  const auto of = kResult;
  const Field slice = of("", &Result::slice);
  const auto in_drift = [](const Report& report, FieldValue value) -> FieldValue {
    return is_drift(report) ? std::move(value) : Absent{};
  };
  const Fields quantity =
      quantity_fields(of("", &Result::quantity), {Analysis::Drift, Analysis::Leaks});
  return of.section(
      "results",
      {place_fields(of),
       {via(slice, kSlice("fold", &Slice::fold)), quantity[0], quantity[1], quantity[2],
        via(slice, kSlice("rows", &Slice::rows)), via(slice, kSlice("weight", &Slice::weight)),
        of("value", &Result::value), of("unweighted", &Result::unweighted)},
       limit_fields(of),
       method_fields(of),
       {quantity[3], detail(changed(of("noise", &Result::noise), in_drift), {Analysis::Drift}),
        detail(changed(of("reference", &Result::reference), in_drift), {Analysis::Drift}),
        added_later(of("condensed", &Result::condensed)),
        if_set(of("majority_baseline", &Result::majority_baseline)),
        via(slice, if_set(kSlice("for_gate", &Slice::is_for_gate))),
        if_set(of("clearly_worse", &Result::is_clearly_worse)),
        if_set(of("resamples", &Result::resamples))}});
}

/// These fields of the result whose place `index` holds.
Fields result_fields(const Field& index, std::initializer_list<std::string_view> names) {
  const Fields all = results_section().fields;
  Fields fields;
  for (const std::string_view name : names) {
    Field& field = fields.emplace_back(via(index, *std::ranges::find(all, name, &Field::name)));
    if (!field.is_required) field = detail(field);
  }
  return fields;
}

Field comparisons_section() {
  constexpr RecordsIn<Comparison> of{&Report::comparisons};
  const auto unless_drift = [](const Report& report, FieldValue name) -> FieldValue {
    return is_drift(report) ? std::string("reference") : std::move(name);
  };
  // A drift report may have no models, so its baseline is no index into them.
  const auto in_models = [](const Report& report, FieldValue index) -> FieldValue {
    return is_drift(report) ? nullptr : std::move(index);
  };
  const Field baseline = via(changed(of("", &Comparison::baseline), in_models),
                             kModel("baseline", &ModelSummary::name));
  return of.section("comparisons",
                    {place_fields(of),
                     quantity_fields(of("", &Comparison::quantity)),
                     {of("value", &Comparison::value)},
                     limit_fields(of),
                     method_fields(of),
                     {changed(baseline, unless_drift)},
                     test_fields(of),
                     {added_later(of("condensed", &Comparison::condensed)),
                      added_later(of("relative", &Comparison::relative)),
                      added_later(of("relative_low", &Comparison::relative_low)),
                      added_later(of("relative_high", &Comparison::relative_high))}});
}

Field leaderboard_section() {
  using Entry = LeaderboardEntry;
  constexpr RecordsIn<Entry> of{&Report::leaderboard};
  return of.section("leaderboard",
                    {result_fields(of("", &Entry::result), {"model", "metric", "class", "average",
                                                            "feature", "value", "low", "high"}),
                     {of("rank", &Entry::rank), of("rank_low", &Entry::rank_low),
                      of("rank_high", &Entry::rank_high), detail(of("p_value", &Entry::p_value))}});
}

Field folds_section() {
  constexpr RecordsIn<FoldSummary> of{&Report::folds};
  return of.section("folds", {{model_field(of, &FoldSummary::model)},
                              quantity_fields(of("", &FoldSummary::quantity)),
                              {of("mean", &FoldSummary::mean), of("std", &FoldSummary::std),
                               of("count", &FoldSummary::count)}});
}

Field estimates_632_section() {
  using Record = Estimate632;
  constexpr RecordsIn<Record> of{&Report::estimates_632};
  return of.section(
      "estimates_632",
      {{model_field(of, &Record::model)},
       quantity_fields(of("", &Record::quantity)),
       {of("apparent", &Record::apparent), of("out_of_bag", &Record::out_of_bag),
        of("no_information", &Record::no_information), of("point632", &Record::point632),
        of("point632_plus", &Record::point632_plus)}});
}

Field weakest_slices_section() {
  constexpr RecordsIn<WeakSlice> of{&Report::weakest_slices};
  const Field result = of("", &WeakSlice::result);
  return of.section("weakest_slices",
                    {result_fields(result, {"model", "slice", "metric", "class", "average",
                                            "feature", "rows", "value"}),
                     details(result_fields(result, {"low", "high"})),
                     {of("rest", &WeakSlice::rest), detail(of("z", &WeakSlice::z))},
                     details(test_fields(of))});
}

Field found_slices_section() {
  using Record = FoundSlice;
  constexpr RecordsIn<Record> of{&Report::found_slices};
  const Fields quantity = quantity_fields(of("", &Record::quantity));
  return of.section(
      "found_slices",
      {{model_field(of, &Record::model), model_field(of, &Record::baseline, "baseline"),
        slice_field(of, &Record::slice), quantity[0], detail(quantity[1]), detail(quantity[2]),
        quantity[3], of("rows", &Record::rows),
        via(of("", &Record::slice), kSlice("held_out_rows", &Slice::rows)),
        of("value", &Record::value)},
       limit_fields(of),
       {of("rest", &Record::rest)},
       test_fields(of),
       {of("where", &Record::where), detail(of("condensed", &Record::condensed))},
       details(method_fields(of))});
}

Field gaps_section() {
  constexpr RecordsIn<Gap> of{&Report::gaps};
  const Field by{"by", FieldType::Text, [](const Report& report, i64 gap) {
                   std::string joined;
                   for (const std::string& column : report.gaps[gap].by) joined += "," + column;
                   return joined.erase(0, 1);
                 }};
  return of.section("gaps",
                    {{model_field(of, &Gap::model)},
                     quantity_fields(of("", &Gap::quantity)),
                     {by, of("value", &Gap::value)},
                     limit_fields(of),
                     {of("ratio", &Gap::ratio), of("ratio_low", &Gap::ratio_low),
                      of("ratio_high", &Gap::ratio_high), slice_field(of, &Gap::lowest, "lowest"),
                      slice_field(of, &Gap::highest, "highest"), of("note", &Gap::note),
                      if_set(of("for_gate", &Gap::is_for_gate))}});
}

Field confusion_section() {
  constexpr RecordsIn<ConfusionMatrix> of{&Report::confusion};
  const auto square = [](const Report& report, FieldValue cells) -> FieldValue {
    return NumberList{std::get<NumberList>(cells).values, report.classes.size()};
  };
  return of.section("confusion",
                    {place_fields(of), {changed(of("matrix", &ConfusionMatrix::cells), square)}});
}

Field curves_section() {
  constexpr RecordsIn<Curve> of{&Report::curves};
  return of.section("curves", {place_fields(of),
                               {of("class", &Curve::class_), of("threshold", &Curve::threshold),
                                of("tp", &Curve::tp), of("fp", &Curve::fp), of("fpr", &Curve::fpr),
                                of("tpr", &Curve::tpr), of("precision", &Curve::precision),
                                if_set(of("cost", &Curve::cost))}});
}

Field bands_section() {
  constexpr RecordsIn<Band> of{&Report::bands};
  const Field coverage{"coverage", FieldType::Text,
                       [](const Report&, i64) { return std::string("pointwise"); }};
  return of.section("bands", {place_fields(of),
                              {of("class", &Band::class_), of("curve", &Band::kind),
                               detail(coverage), of("resamples", &Band::resamples),
                               of("grid", &Band::grid), of("value", &Band::value)},
                              limit_fields(of)});
}

Field reliability_section() {
  constexpr RecordsIn<Reliability> of{&Report::reliability};
  return of.section(
      "reliability",
      {place_fields(of),
       {of("predicted", &Reliability::predicted), of("observed", &Reliability::observed),
        of("weight", &Reliability::weight), added_later(of("low", &Reliability::low)),
        added_later(of("high", &Reliability::high))}});
}

Field gains_section() {
  constexpr RecordsIn<Gains> of{&Report::gains};
  return of.section("gains",
                    {{model_field(of, &Gains::model), of("share", &Gains::share),
                      of("rows", &Gains::rows), of("positives", &Gains::positives),
                      of("recall", &Gains::recall), of("recall_low", &Gains::recall_low),
                      of("recall_high", &Gains::recall_high), of("lift", &Gains::lift),
                      of("lift_low", &Gains::lift_low), of("lift_high", &Gains::lift_high)}});
}

Field residuals_section() {
  constexpr RecordsIn<Residuals> of{&Report::residuals};
  return of.section("residuals",
                    {place_fields(of),
                     {of("predicted", &Residuals::predicted), of("mean", &Residuals::mean),
                      of("deviation", &Residuals::deviation), of("edges", &Residuals::edges),
                      of("weight", &Residuals::weight)}});
}

Field findings_section() {
  constexpr RecordsIn<Finding> of{&Report::findings};
  const auto or_whole = [](const Report& /*report*/, FieldValue key) -> FieldValue {
    static const SliceKey kWholeData;
    return std::holds_alternative<std::nullptr_t>(key) ? &kWholeData : std::move(key);
  };
  return of.section("findings", {{of("code", &Finding::code), of("message", &Finding::message),
                                  model_field(of, &Finding::model),
                                  changed(slice_field(of, &Finding::slice), or_whole),
                                  of("feature", &Finding::feature)}});
}

/// A field of the report itself, or of a record that it has only one of.
Field single(const char* name, FieldType type, FieldValue (*get)(const Report& report),
             Fields fields = {}) {
  return {.name = name,
          .type = type,
          .get = [get](const Report& report, i64 /*record*/) { return get(report); },
          .fields = std::move(fields)};
}

template <auto kMember>
Field single(const char* name) {
  using Type = std::remove_cvref_t<decltype(std::declval<Report>().*kMember)>;
  return single(name, field_type_of<Type>(),
                [](const Report& report) { return field_value_of(report.*kMember); });
}

FieldValue names_of_models(const Report& report, const std::vector<i32>& models) {
  Names names;
  for (const i32 model : models) names.push_back(report.models[model].name);
  return names;
}

Field decisions_record() {
  const Field best = single("", FieldType::Integer,
                            [](const Report& of) { return field_value_of(of.verdict.best_model); });
  return single("decisions", FieldType::Record, [](const Report&) { return FieldValue(true); },
                {via(best, kModel("best_model", &ModelSummary::name)),
                 single("rivals", FieldType::List,
                        [](const Report& of) { return names_of_models(of, of.verdict.rivals); }),
                 single("untested", FieldType::List,
                        [](const Report& of) { return names_of_models(of, of.verdict.untested); }),
                 single("differences", FieldType::List,
                        [](const Report& of) { return FieldValue(of.verdict.differences); })});
}

Field time_blocks_record() {
  return if_set(single("time_blocks", FieldType::Record,
                       [](const Report& of) { return FieldValue(of.time_blocks.has_value()); },
                       {single("count", FieldType::Integer,
                               [](const Report& of) { return FieldValue(of.time_blocks->count); }),
                        single("length", FieldType::Number, [](const Report& of) {
                          return FieldValue(of.time_blocks->length);
                        })}));
}

}  // namespace

const std::vector<Field>& report_fields() {
  constexpr RecordsIn<Warning> kWarning{&Report::warnings};
  static const Fields kFields = {
      added_later(single<&Report::analysis>("analysis")),
      single("task", FieldType::Text,
             [](const Report& of) { return FieldValue(name_of(of.task)); }),
      single<&Report::backend>("backend"),
      single<&Report::backend_note>("backend_note"),
      single<&Report::weighted>("weighted"),
      single<&Report::classes>("classes"),
      kModel.section("models", {{kModel("name", &ModelSummary::name),
                                 kModel("threshold", &ModelSummary::threshold),
                                 if_set(kModel("training_runs", &ModelSummary::training_runs))}}),
      results_section(),
      comparisons_section(),
      added_later(leaderboard_section()),
      added_later(folds_section()),
      added_later(estimates_632_section()),
      weakest_slices_section(),
      added_later(found_slices_section()),
      added_later(gaps_section()),
      added_later(confusion_section()),
      added_later(curves_section()),
      added_later(bands_section()),
      added_later(reliability_section()),
      added_later(gains_section()),
      added_later(residuals_section()),
      added_later(findings_section()),
      kWarning.section(
          "warnings", {{kWarning("code", &Warning::code), kWarning("message", &Warning::message)}}),
      added_later(decisions_record()),
      added_later(single<&Report::vanished_slices>("vanished_slices")),
      time_blocks_record(),
  };
  return kFields;
}

const Field& report_field(std::string_view name) {
  const auto found = std::ranges::find(report_fields(), name, &Field::name);
  if (found == report_fields().end()) throw std::out_of_range("a report has no such section");
  return *found;
}

}  // namespace bulkmetrics::host
