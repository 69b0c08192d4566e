"""What `help` shows. The examples themselves run as doctests."""

import inspect
import re

import pytest

import xsmooth

CLASSES = xsmooth.DataArrayAccessor, xsmooth.DatasetAccessor, xsmooth.SmoothField
PUBLIC = [
    *(getattr(m, "fget", m) for c in CLASSES for n, m in vars(c).items() if not n.startswith("_")),
    *(xsmooth.open_field, xsmooth.plot.maps, xsmooth.plot.series, xsmooth.plot.scores),
]


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__qualname__)
def test_each_parameter_is_shown_and_described_beside_a_result_and_an_example(function):
    signature, text = inspect.signature(function), inspect.getdoc(function)
    sections = dict(re.findall(r"^(\w+)\n-+\n(.*?)(?=\n\n\w+\n-+\n|\Z)", text, re.M | re.S))
    entries = re.findall(r"^\**(\w[\w, ]*?)(?: :.*)?$", sections.get("Parameters", ""), re.M)
    described = [name for entry in entries for name in entry.split(", ")]
    assert described == [name for name in signature.parameters if name != "self"]
    assert ("Returns" in sections) == (signature.return_annotation is not None)
    assert ">>>" in sections["Examples"]
    if "Accessor" in function.__qualname__:
        assert xsmooth.Options.__annotations__.keys() < signature.parameters.keys()


def test_options_can_be_shared_and_the_defaults_shown_are_those_used(gappy):
    fill = gappy.smooth_tucker.fill
    shown = {name: each.default for name, each in inspect.signature(fill).parameters.items()}
    assert fill(**xsmooth.Options(**shown)).identical(fill())
    assert fill(**xsmooth.Options(bounds=(15, 16))).where(gappy.isnull()).max() == 16
