"""What a release made public stays. public_api.txt lists it; add to that file, and never remove."""

import ast
import inspect
from pathlib import Path

import typer

import bulkmetrics as bm
from bulkmetrics._cli import app


def members(name, thing):
    yield name
    if callable(thing) and not name.endswith(("Error", "Warning", "gpu_count", "Report")):
        for place, parameter in enumerate(inspect.signature(thing).parameters.values()):
            position = f"{place}: " if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
            yield f"{name}({position}{parameter.replace(annotation=parameter.empty)})"
    if inspect.isclass(thing):
        for member, value in vars(thing).items():
            if not member.startswith("_"):
                yield from members(f"{name}.{member}", getattr(value, "__func__", value))


def public():
    for prefix, module in (("", bm), ("metrics.", bm.metrics)):
        for name in module.__all__:
            yield from members(prefix + name, getattr(module, name))
    source = Path(bm.__file__).with_name("torch")  # It is read as text, since torch may be absent.
    for node in (node for path in source.glob("*.py") for node in ast.parse(path.read_text()).body):
        if getattr(node, "name", "") in ("Metrics", "compute_metrics"):
            methods = node.body if isinstance(node, ast.ClassDef) else [node]
            for each in (each for each in methods if isinstance(each, ast.FunctionDef)):
                names = ", ".join(
                    argument.arg for argument in each.args.args + each.args.kwonlyargs
                )
                if each.name == "__init__" or not each.name.startswith("_"):
                    yield f"torch.{node.name}{f'.{each.name}' * (each is not node)}({names})"
    yield "bulkmetrics metrics" * ("metrics" in typer.main.get_command(app).commands)
    for name, command in typer.main.get_command(app).commands.items():
        for flag in (flag for each in command.params for flag in each.opts if flag[0] == "-"):
            yield f"bulkmetrics {name} {flag}"


def test_the_listing_is_the_api():
    listed = set(Path(__file__).with_name("public_api.txt").read_text().splitlines())
    lost, new = sorted(listed - set(public())), sorted(set(public()) - listed)
    assert not lost, f"programs that use these would break: {lost}"
    assert not new, f"list these, or hide them: {new}"
