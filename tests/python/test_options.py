"""An option that is declared once reaches help(), the command line and type checkers."""

import inspect
import pydoc
from typing import Annotated, Literal, TypedDict, get_args

import pytest
import typer

import bulkmetrics as bm
from bulkmetrics import _core, _options
from bulkmetrics._cli import app
from bulkmetrics._cli.flags import flag_parameters
from bulkmetrics._options import Option
from bulkmetrics._signatures import declarations
from conftest import ROOT

ENTRIES = [
    (bm.evaluate, _options.EvaluateOptions, "evaluate"),
    (bm.find_slices, _options.SliceSearchOptions, "find-slices"),
    (bm.best_threshold, _options.ThresholdOptions, "threshold"),
    (bm.drift, _options.DriftOptions, "drift"),
    (bm.learning_curve, _options.LearningCurveOptions, "learning-curve"),
    (bm.validation_curve, _options.ValidationCurveOptions, "validation-curve"),
    (bm.bias_variance, _options.BiasVarianceOptions, "bias-variance"),
    (bm.find_leaks, _options.LeakOptions, "leaks"),
    (bm.Accumulator, _options.AccumulatorOptions, None),
    (bm.Accumulator.update, _options.Columns, None),
]


@pytest.mark.parametrize(("function", "options", "command"), ENTRIES)
def test_every_option_is_in_the_help_and_has_a_flag(function, options, command):
    parameters = inspect.signature(function).parameters
    text = " ".join(pydoc.plain(pydoc.render_doc(function)).replace("|", " ").split())
    for name, declared in declarations(options).items():
        assert (parameters[name].annotation, parameters[name].default) == declared[:2]
        assert f"{name}: {declared.help}" in text
    if command:
        flags = {flag.name for flag in typer.main.get_command(app).commands[command].params}
        assert declarations(options).keys() - flags <= {"figures", "progress"}


def test_cross_validate_lists_only_what_an_estimator_leaves_open():
    parameters = inspect.signature(bm.cross_validate).parameters
    assert {"weight", "metrics", "seed"} <= parameters.keys()
    assert not {"label", "score", "where"} & parameters.keys()


def test_a_flag_follows_from_the_declaration_alone():
    class New(TypedDict, total=False):
        max_rows: Annotated[int | None, Option("Stop here, after `slice_expr`.")]
        strict: Annotated[bool, Option("Refuse more.", False)]
        speed: Annotated[Literal["low", "high"], Option("How fast.", "low")]

    found = [
        (each.annotation.__origin__, each.default, each.annotation.__metadata__[0].help)
        for each in flag_parameters(New)
    ]
    assert found == [
        (int | None, None, "Stop here, after --slice-expr."),
        (bool, False, "Refuse more."),
        (str, "low", "How fast. One of low, high."),
    ]


def test_the_tasks_in_the_signature_are_the_engines():
    choices, _ = get_args(declarations(_options.EvaluateOptions)["task"].type)
    assert get_args(choices) == tuple(_core.Task.__members__)


def test_an_undeclared_argument_is_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'resample'"):
        bm.evaluate(label=[1], score=[1], resample=3)
    with pytest.raises(TypeError, match='did you mean "cost_fp"'):
        bm.best_threshold(label=[1], score=[1], cost_fpp=3)
    with pytest.raises(TypeError, match=r"no argument 'fold' here$"):
        bm.drift([1], [1], fold=[1])
    with pytest.raises(TypeError, match="required keyword-only argument: 'runs'"):
        bm.bias_variance(label=[1])


def test_mypy_sees_the_arguments(tmp_path, monkeypatch):
    mypy = pytest.importorskip("mypy.api")
    program = tmp_path / "program.py"
    program.write_text(
        "import bulkmetrics as bm\n"
        "bm.evaluate(label=[1], score=[1], resamples=3, interval='bca')\n"
        "bm.evaluate(resample=3)\n"
        "bm.drift([1], [1], bins='ten')\n"
        "bm.best_threshold(fold=[1])\n"
        "bm.bias_variance(label=[1])\n"
        "bm.Accumulator(interval='exact')\n"
        "bm.Accumulator().update(seed=1)\n"
    )
    monkeypatch.chdir(ROOT)  # The project's settings and cache serve this run too.
    lines = mypy.run([str(program)])[0].splitlines()
    refused = {
        int(line.split(":")[1]) for line in lines if "program.py" in line and ": error" in line
    }
    assert refused == {3, 4, 5, 6, 7, 8}, lines
