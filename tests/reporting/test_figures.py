import functools
import io
import re
from xml.etree import ElementTree

import pytest
from PIL import Image

from tfdegen.reporting import figures


def test_curves_show_their_values_bands_and_literal_labels():
    curve = figures.Curve(r"_$\notmath$ 犬", [0, 1, 2], [5, 4, None], [4, 3, None], [6, 5, None])
    figure = figures.curves([figures.Panel("A", [curve]), figures.Panel("B", [curve])], "x")
    first = figure.axes[0]
    assert first.lines[0].get_xydata()[:2].tolist() == [[0, 5], [1, 4]]
    assert first.collections[0].get_paths()[0].get_extents().bounds == (0, 3, 1, 3)
    assert len(figure.legends[0].get_texts()) == 1
    with Image.open(io.BytesIO(figures.encode(figure))) as image:
        assert image.format == "PNG"


@pytest.mark.parametrize("centre", [None, 0])
def test_heat_map_writes_each_value_in_its_cell(centre):
    figure = figures.heat_map([[1, None], [-0.5, 2]], ["a", "$b^$"], ["c", "d"], centre=centre)
    texts = {text.get_position(): text.get_text() for text in figure.axes[0].texts}
    assert texts == {(0, 0): "1.00", (1, 0): "n/a", (0, 1): "-0.50", (1, 1): "2.00"}
    assert figure.axes[0].images[0].get_clim() == ((-0.5, 2) if centre is None else (-2, 2))


def test_a_figure_also_comes_for_one_column_and_is_the_same_each_time(tmp_path):
    panels = [figures.Panel(name, [figures.Curve("a <lesion>", [0, 1], [5, 4])]) for name in "ABC"]
    for name in ("one", "two"):
        figures.save(functools.partial(figures.curves, panels, "x"), tmp_path / f"{name}.png")
    for one, two in zip(figures.names("one"), figures.names("two"), strict=True):
        assert (tmp_path / one).read_bytes() == (tmp_path / two).read_bytes()
    assert (tmp_path / "one.pdf").read_bytes().startswith(b"%PDF")
    drawn = ElementTree.parse(tmp_path / "one.svg").getroot()
    assert float(drawn.get("width").removesuffix("pt")) <= 3.5 * 72
    texts = list(drawn.iter("{http://www.w3.org/2000/svg}text"))
    assert "a <lesion>" in [text.text for text in texts]
    assert min(float(re.search(r"([\d.]+)px", text.get("style"))[1]) for text in texts) >= 6
