"""`nir-inspect --html`, in a browser."""

import pytest

from support import small_models


@pytest.fixture
def show(nir, browser, tmp_path):
    def open_page(model, status=0):
        nir("inspect", model, "--html", tmp_path / "page.html", status=status)
        browser.open(tmp_path / "page.html")
        return browser

    return open_page


def test_page_is_self_contained_and_shows_types(show, classifier):
    page = show(classifier)
    assert page.texts(".node text:first-of-type") == ["readings", "Gemm", "Relu", "Gemm", "Relu", "Gemm", "scores"]
    assert [text.strip() for text in page.texts(".edge text")] == [f"float32[N,{n}]" for n in (4, 24, 24, 24, 24, 3)]
    assert len(page.seen("Network.requestWillBeSent")) == 1


def test_click_shows_details(show, classifier):
    page = show(classifier)
    page.click("#n3")
    assert page.texts("#panel h2, #panel p") == ["Gemm", "fc2"]
    assert "fc2.weight: float32[24,24]" in page.texts("#panel dd")
    page.click("#panel dd button")
    assert page.texts("#panel p") == ["relu1"]
    page.press("Escape")
    assert "795 parameters" in page.texts("#panel")[0]


def test_faulty_nodes_are_marked(show, root):
    page = show(root / "models/broken.onnx", status=1)
    assert page.texts(".faulty text:last-of-type") == ["fc2", "shift", "skip"]
    page.click("#faults")
    assert "inner dimensions differ" in page.texts("#panel .error")[0]


def test_pan_and_zoom(show, classifier):
    page = show(classifier)
    x, y = page.centre("#n3")
    page.drag((x, y), (x + 100, y - 50))
    assert page.centre("#n3") == pytest.approx((x + 100, y - 50), abs=1)
    assert page.texts(".selected") == []
    width = page.bounds("#n3")["width"]
    page.scroll((x + 100, y - 50), -300)
    assert page.bounds("#n3")["width"] > 1.5 * width
    assert page.centre("#n3") == pytest.approx((x + 100, y - 50), abs=3)
    page.click("#fit")
    assert page.centre("#n3") == pytest.approx((x, y), abs=1)


def test_search_steps_through_matches(show, classifier):
    page = show(classifier)
    page.type("#search", "RELU")
    assert page.texts("#found, #panel p") == ["1 of 4", "relu1"]
    page.press("Enter")
    assert page.texts("#found, #panel p") == ["2 of 4", "relu2"]
    page.type("#search", "nothing like it")
    assert page.texts("#found, .match") == ["no match"]


def test_hostile_names_stay_text(show, tmp_path):
    page = show(small_models.hostile(tmp_path / "<b>&amp;.onnx"))
    assert page.texts("#path")[0].endswith("<b>&amp;.onnx")
    for name in small_models.HOSTILE_NAMES[:-1]:
        assert name in page.texts(".node text")
        page.type("#search", name)
        assert page.texts("#panel p") == [name]
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]


def test_five_thousand_nodes(show, tmp_path):
    page = show(small_models.residual_chain(tmp_path / "m.onnx", blocks=1250))
    assert page.evaluate("document.querySelectorAll('.node').length") == 5003
    # Every box but the input has an arrow from the box before it, which lies above it.
    assert page.evaluate("boxes.slice(1).every((box, i) => box.arrows.some(a => a.from === boxes[i] && a.group))")
    assert page.evaluate("boxes.slice(1).every((box, i) => box.bounds.y > boxes[i].bounds.y)")
    page.type("#search", "masked1200")
    assert page.centre(".node.selected") == pytest.approx(page.centre("#view"), abs=2)
    assert len(page.texts(".node:not(.offscreen)")) < 50
    assert len(page.texts(".long-arrow")) == 1
    assert "x float32[N,8]" in page.texts("#panel button")


def test_too_large_a_graph_is_refused(nir, tmp_path):
    model = small_models.residual_chain(tmp_path / "m.onnx", blocks=5000)
    assert "at most 20,000 nodes" in nir("inspect", model, "--html", tmp_path / "page.html", status=2).stderr
    assert not (tmp_path / "page.html").exists()
