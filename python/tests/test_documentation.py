"""The stubs and the guide say what the package does."""

import ast
import inspect
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

import anechoic

PACKAGE = Path(anechoic.__file__).parent


def declared(stub, scope=None):
    body = ast.parse((PACKAGE / stub).read_text()).body
    if scope:
        [body] = [node.body for node in body if getattr(node, "name", None) == scope]
    return body


def fields(name):
    return {node.target.id for node in declared("_types.pyi", name)}


def keywords(function):
    parameters = inspect.signature(function).parameters.values()
    return {parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY}


def test_the_stubs_name_each_option_of_the_methods():
    options = {name for method in anechoic.methods().values() for name in method["options"]}
    assert (keywords(anechoic.restore) | fields("MethodOptions")) - {"threads"} == options
    assert keywords(anechoic.restore) <= keywords(anechoic.restore_file)


def test_the_stubs_name_each_option_of_the_features(script):
    section = subprocess.check_output([script, "features", "-h"], text=True).partition("\nFeatures:")[2]
    options = {name.replace("-", "_") for name in re.findall(r"^ +--([\w-]+) <", section, re.MULTILINE)}
    assert fields("FeatureOptions") ^ options == {"resample", "rate"}


def test_the_stub_of_the_native_module_has_its_signatures():
    native = anechoic._native
    stubbed = {
        node.name: [argument.arg for argument in node.args.args]
        for node in declared("_native.pyi")
        if isinstance(node, ast.FunctionDef)
    }
    functions = inspect.getmembers(native, inspect.isbuiltin)
    assert stubbed == {name: list(inspect.signature(function).parameters) for name, function in functions}


def test_the_wheel_is_typed_documented_and_licensed_and_needs_only_numpy():
    assert {"py.typed", "LICENSE-MIT", "LICENSE-APACHE"} <= {path.name for path in metadata.files("anechoic")}
    assert metadata.version("anechoic") == anechoic.__version__
    assert [needed[:6] for needed in metadata.requires("anechoic") if "extra" not in needed] == ["numpy>"]
    assert all(getattr(anechoic, name).__doc__ for name in anechoic.__all__)


def test_the_guides_examples_run_in_order(repository, here):
    shutil.copy(repository / "samples/room.flac", "talk.flac")
    examples = re.findall(
        r"^```python\n(.*?)^```", (repository / "docs/python.md").read_text(), re.DOTALL | re.MULTILINE
    )
    names = {}
    for example in examples:
        exec(example, names)  # noqa: S102
    assert len(examples) >= 5 and Path("clean.flac").is_file()
