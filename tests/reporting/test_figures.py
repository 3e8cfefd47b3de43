from xml.etree import ElementTree

import pytest
from PIL import Image

from tfdegen.reporting import figures


def test_curves_show_their_values_bands_and_literal_labels(tmp_path):
    curve = figures.Curve(r"_$\notmath$ 犬", [0, 1, 2], [5, 4, None], [4, 3, None], [6, 5, None])
    figure = figures.curves([figures.Panel("A", [curve]), figures.Panel("B", [curve])], "x")
    first = figure.axes[0]
    assert first.lines[0].get_xydata()[:2].tolist() == [[0, 5], [1, 4]]
    assert first.collections[0].get_paths()[0].get_extents().bounds == (0, 3, 1, 3)
    assert len(figure.legends[0].get_texts()) == 1
    figures.save(figure, tmp_path / "curves.png")
    with Image.open(tmp_path / "curves.png") as image:
        assert image.format == "PNG"


@pytest.mark.parametrize("centre", [None, 0])
def test_heat_map_writes_each_value_in_its_cell(centre, tmp_path):
    figure = figures.heat_map([[1, None], [-0.5, 2]], ["a", "$b^$"], ["c", "d"], centre=centre)
    texts = {text.get_position(): text.get_text() for text in figure.axes[0].texts}
    assert texts == {(0, 0): "1.00", (1, 0): "n/a", (0, 1): "-0.50", (1, 1): "2.00"}
    assert figure.axes[0].images[0].get_clim() == ((-0.5, 2) if centre is None else (-2, 2))
    figures.save(figure, tmp_path / "map.svg")
    assert ElementTree.parse(tmp_path / "map.svg").getroot().tag.endswith("svg")
