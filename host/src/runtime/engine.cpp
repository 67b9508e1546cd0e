#include "bulkmetrics/engine.hpp"

#include "analyses/analyses.hpp"
#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "runtime/memory_plan.hpp"
#include "runtime/runner.hpp"

namespace bulkmetrics {
namespace {

using host::ColumnList;
using host::Problem;
using host::problem_of;
using host::Runner;
using host::Session;

/// Only an evaluation allows for training runs, and only it and drift for time.
void refuse_dependence(std::string_view name, const Problem& problem) {
  if (problem.has_training_runs() || (problem.rows.time && name != "drift"))
    throw InputError(host::cat(name, " takes no ", problem.rows.time ? "times" : "training runs"));
}

/// Runs an analysis, which needs all of its rows at once.
Report analyse(Runner& runner, const char* name, std::initializer_list<const Problem*> problems,
               ColumnList columns, const Options& options, const Runner::Job& job) {
  for (const Problem* problem : problems) {
    if (problem == nullptr) continue;
    if (!host::info_of(problem->task).predicts_labels)
      throw InputError(host::cat(name, " is for classification and regression"),
                       "pass `label` with `score` or `prediction`, and check `task`");
    refuse_dependence(name, *problem);
    if (options.macro_over) throw InputError(host::cat(name, " takes no mean over slices"));
  }
  return runner.run(problems, std::move(columns), options, [&](const Session& session) {
    host::require_fit(session, name, problems, options);
    Report report = job(session);
    report.min_rows = options.min_rows;
    return report;
  });
}

Report trial_curve(Runner& runner, const Trials& trials, Analysis analysis,
                   const Options& options) {
  const Problem problem = problem_of(trials.input);
  return analyse(runner, "a curve over trainings", {&problem}, {&trials.parameter, &trials.split},
                 options, [&](const Session& session) {
                   return host::trial_curve(session, trials, analysis, options);
                 });
}

}  // namespace

Engine::Engine(const EngineOptions& options) : runner_(std::make_unique<Runner>(options)) {}
Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;
Engine::~Engine() = default;

Report Engine::evaluate(const Input& input, const Options& options) {
  const Problem problem = problem_of(input);
  return runner_->run({&problem}, {}, options, [&](const Session& session) {
    return host::evaluate_to_fit(session, problem, options);
  });
}

Report Engine::best_threshold(const Binary& input, const ThresholdGoal& goal,
                              const Options& options, const std::optional<Binary>& test) {
  const Problem problem = problem_of(input);
  const std::optional<Problem> tested = test ? std::optional(problem_of(*test)) : std::nullopt;
  const Problem* second = tested ? &*tested : nullptr;
  return analyse(*runner_, "choosing a threshold", {&problem, second}, {}, options,
                 [&](const Session& session) {
                   return host::best_threshold(session, problem, second, goal, options);
                 });
}

Report Engine::drift(const Drift& input, const Options& options) {
  const Problem reference = problem_of(input.reference);
  const Problem current = problem_of(input.current);
  return analyse(*runner_, "drift", {&reference, &current},
                 input.window ? ColumnList{&*input.window} : ColumnList{}, options,
                 [&](const Session& session) { return host::drift(session, input, options); });
}

Report Engine::learning_curve(const Trials& trials, const Options& options) {
  return trial_curve(*runner_, trials, Analysis::LearningCurve, options);
}

Report Engine::validation_curve(const Trials& trials, const Options& options) {
  return trial_curve(*runner_, trials, Analysis::ValidationCurve, options);
}

Report Engine::bias_variance(const Input& runs, const Options& options) {
  const Problem problem = problem_of(runs);
  return analyse(
      *runner_, "splitting the loss", {&problem}, {}, options,
      [&](const Session& session) { return host::bias_variance(session, problem, options); });
}

Report Engine::find_leaks(const Dataset& data, const Options& options) {
  const Problem problem = problem_of(data);
  return analyse(*runner_, "finding leaks", {&problem}, {}, options, [&](const Session& session) {
    return host::find_leaks(session, problem, options);
  });
}

Report Engine::find_slices(const Dataset& data, const SliceSearch& search, const Options& options) {
  const Problem problem = problem_of(data);
  refuse_dependence("a search for slices", problem);
  return runner_->run({&problem}, {}, options, [&](const Session& session) {
    host::require_fit(session, "a search for slices", {&problem}, options);
    return host::find_slices(session, problem, search, options);
  });
}

void Engine::release_memory() { runner_->release_scratch(); }

int gpu_count() { return kernels::cuda_status().devices; }

}  // namespace bulkmetrics
