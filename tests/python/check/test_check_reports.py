"""The reports of `nir check`, read back by other programs."""

import csv
import json
import xml.etree.ElementTree as ET

import pytest

from support.zoo import HEALTHY, INVALID, WARNED, model, save

AWKWARD = "=CMD() </script><img src=x onerror=alert(1)> \"a\",'b' & ]]> {{data}} \x1b[2J\n\ufffe"
AS_SHOWN = AWKWARD.replace("\x1b", "\\x1b").replace("\n", "\\x0a")


def custom(*ops):
    nodes = " ".join(f"v{number + 1} = acme.{op}(v{number})" for number, op in enumerate(ops))
    return model(f"g (float[3] v0) => (float[3] v{len(ops)}) {{ {nodes} }}")


@pytest.fixture
def folder(tmp_path):
    made = {"a": HEALTHY, "b": INVALID, "c": WARNED, "d": custom("Zap"), "e": custom("Frob", "Zap", "Zap")}
    for name, each in made.items():
        save(each, tmp_path / f"{name}.onnx")
    return tmp_path


def write(nir, folder, *options):
    """The terminal's text, and the paths of the other reports."""
    paths = {kind: folder / f"report.{kind}" for kind in ("csv", "junit", "html")}
    flags = [word for kind, path in paths.items() for word in (f"--{kind}", path)]
    return nir("check", *flags, *options, cwd=folder, status=1).stdout, paths


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_the_summary(nir, folder):
    text, _ = write(nir, folder, ".")
    assert "invalid     ./b.onnx\n  error: " in text
    assert "5 models: 2 ok, 1 invalid, 2 unsupported; 2 can be verified\n" in text
    assert "Kept from running by: acme.Zap (2), acme.Frob (1)\n" in text


def test_csv(nir, folder):
    rows = rows_of(write(nir, folder, ".")[1]["csv"])
    assert [(row["path"], row["status"], row["errors"], row["codes"]) for row in rows[:3]] == [
        ("./a.onnx", "ok", "0", ""),
        ("./b.onnx", "invalid", "1", "shape-mismatch"),
        ("./c.onnx", "ok", "0", "unused-input"),
    ]


@pytest.mark.parametrize(("options", "failed"), [((), "bde"), (("--strict",), "bcde")])
def test_junit_fails_what_the_exit_status_does(nir, folder, options, failed):
    (suite,) = ET.parse(write(nir, folder, ".", *options)[1]["junit"]).getroot()
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("5", str(len(failed)), "0")
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == [f"./{name}.onnx" for name in failed]


def test_the_page_counts_sorts_and_filters(nir, folder, browser):
    page = write(nir, folder, ".")[1]["html"]
    browser.open(page)

    def listed():
        return "".join(path[0] for path in browser.texts("td.path"))

    assert browser.texts("#counts b") == ["2", "1", "2", "0", "0", "0", "0", "3", "2"]
    assert browser.texts("#running tbody td") == ["acme.Zap", "2", "1", "acme.Frob", "1", "0"]
    assert browser.texts("#operators tbody td")[:6] == ["acme.Zap", "2", "3", "Relu", "2", "2"]
    assert "ai.onnx 21" in browser.texts("#opsets button")
    assert listed() == "debca"
    for order in "abcde", "edcba":
        browser.click("th.path button")
        assert listed() == order
    browser.click("#counts .ok")
    assert listed() == "ca"
    browser.type("#search", "SPARE")
    assert listed() == "c"
    browser.click("td.path")
    assert 'no output depends on the input "spare"' in browser.texts(".details")[0]
    browser.type("#search", " ")
    browser.click("#running tbody tr:nth-child(2) button")
    assert listed() == "e"
    browser.click("#clear")
    assert listed() == "edcba"
    assert [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]


def test_a_long_table_grows_on_demand(nir, tmp_path, browser):
    for number in range(400):
        save(INVALID, tmp_path / f"{number}.onnx")
    browser.open(write(nir, tmp_path, ".")[1]["html"])
    assert len(browser.texts("td.path")) == 300
    browser.evaluate("document.getElementById('more').click()")
    assert len(browser.texts("td.path")) == 400


@pytest.fixture
def awkward(nir, tmp_path):
    """The reports on a model whose file, node and operator all have an awkward name."""
    made = custom("Zap")
    made.graph.node[0].name = made.graph.node[0].op_type = AWKWARD
    path = save(made, tmp_path / AWKWARD).relative_to(tmp_path)
    return write(nir, tmp_path, path)


def test_names_stay_text(nir, tmp_path, awkward):
    text, paths = awkward
    assert "\x1b" not in text
    assert text.startswith(f"unsupported {AS_SHOWN}\n")
    assert [row["path"] for row in rows_of(paths["csv"])] == [f"'{AS_SHOWN}"]
    (case,) = ET.parse(paths["junit"]).iter("testcase")
    assert case.get("name") == AS_SHOWN.replace("\ufffe", "\ufffd")
    assert case.get("name") in case.find("failure").text
    document = nir("check", AWKWARD, "--json", cwd=tmp_path, status=1).stdout
    assert document.isascii()
    (entry,) = json.loads(document)["models"]
    assert entry["path"] == entry["diagnostics"][0]["node"] == AWKWARD


def test_names_stay_text_in_the_page(awkward, browser):
    browser.open(awkward[1]["html"])
    browser.click("td.path")
    assert browser.texts("#total")[0].removeprefix("1 model in ") + browser.texts("td.path")[0] == AS_SHOWN
    assert browser.texts("#running tbody button") == [f"acme.{AS_SHOWN}"]
    assert browser.texts("img") == []


def test_a_report_never_replaces_a_model(nir, folder):
    before = (folder / "a.onnx").read_bytes()
    assert "would replace" in nir("check", "--html", *sorted(folder.glob("*.onnx")), status=2).stderr
    assert (folder / "a.onnx").read_bytes() == before
    assert "folder that exists" in nir("check", folder, "--csv", folder / "no/r.csv", status=2).stderr
    assert "cannot both" in nir("check", folder, "--csv", folder / "r", "--results", folder / "r", status=2).stderr
