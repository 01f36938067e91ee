"""The report, as headless Chromium shows it."""

import base64
import os
import shutil

import cv2
import numpy as np
import pytest
from selenium import webdriver

from test.evaluation.samples import (
    figures,
    ladder,
    two_scripted_models,
    write_two_folders,
    write_variant,
)
from tools import bags
from wiry_detector.evaluation import gallery
from wiry_detector.evaluation.report.page import write_report

MARKUP = "<img src=x onerror=alert(1)>\"'&amp; $\\frac{$ {{7}} 梯子"
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    if not driver:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium and chromedriver")
    options = webdriver.ChromeOptions()
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


@pytest.fixture
def show(browser, tmp_path):
    """Evaluates, opens the report alone in its folder, and checks what holds for every one."""

    def run(*arguments, status=0):
        path = tmp_path / "out" / "report.html"
        result = figures(*arguments, "--report", path, status=status)
        assert list(path.parent.iterdir()) == [path]
        open_page(browser, path)
        return result

    return run


def open_page(browser, path):
    browser.get(path.as_uri())
    assert browser.get_log("browser") == []
    assert all(values(browser, "img", "e.naturalWidth > 0 && e.src.startsWith('data:')"))
    assert not values(browser, "script, [onerror], [href]:not([href^='data:'])", "1")
    for width in (390, 1280):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        assert values(browser, "html", "e.scrollWidth <= e.clientWidth") == [True]


def values(browser, selector, expression="e.textContent.trim()"):
    script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
    return browser.execute_script(script, selector)


def has_colour(browser, title, colour, number=0):
    source = values(browser, f"[data-gallery='{title}'] img", "e.src")[number]
    tile = cv2.imdecode(np.frombuffer(base64.b64decode(source.partition(",")[2]), np.uint8), 1)
    return (abs(tile.astype(int) - colour).max(axis=2) < 60).sum() > 300


def test_a_labelled_set_shows_its_figures_plots_and_mistakes(browser, show, ladders):
    result = show(ladders, "-m", "ladder", "--fail-under", "recall=0.9", status=3)
    for name in ("ap50", "recall", "false_boxes", "outline_f", "object_edges_kept", "recall_75"):
        assert values(browser, f"#{name} .value") == [f"{result[name]:.3f}"]
    assert values(browser, "#curves img, #timeline img", "e.alt") == [
        "Precision and recall",
        "Recall by object size",
        "Found objects against false boxes",
        "Presence ROC",
        "Cascade ROC",
        "Timeline",
    ]
    assert values(browser, "[data-gallery='Worst misses'] bdi") == ["images/missed.bmp"]
    assert values(browser, "[data-gallery='Worst false boxes'] bdi") == ["images/false.bmp"]
    assert has_colour(browser, "Worst misses", gallery.LABELLED)
    assert not has_colour(browser, "Worst misses", gallery.FOUND)
    assert has_colour(browser, "Worst false boxes", gallery.FOUND)
    assert "recall at least 0.9" in values(browser, "#limits")[0]


def test_two_models_with_names_that_look_like_markup(browser, show, ladders, relabel, tmp_path):
    def rename(document):
        document["categories"][0]["name"] = f"class {MARKUP}"
        document["images"][2]["file_name"] = "images/<b>&lt;.bmp"

    relabel(rename)
    (ladders / "images" / "false.bmp").rename(ladders / "images" / "<b>&lt;.bmp")
    folder = ladders.rename(tmp_path / f"set {MARKUP}")
    blind = write_variant(tmp_path / f"_{MARKUP}.npz", blind=True, label=f"label {MARKUP}")
    show(folder, "-m", "ladder", "-m", blind)
    assert values(browser, "h1")[0].endswith(folder.name) and browser.title.endswith(folder.name)
    assert values(browser, "#curves h2 bdi") == ["ladder", str(blind)]
    assert values(browser, "header q") == [f"class {MARKUP}"] * 2
    assert values(browser, "[data-gallery='Worst false boxes'] bdi") == ["images/<b>&lt;.bmp"]
    assert values(browser, "#recall .best") == ["0.500"]
    assert values(browser, "#false_boxes .best") == ["0.000"]


def test_classes_confusions_and_differences_keep_their_names_as_text(browser, tmp_path):
    seat, gate = f"seat {MARKUP}", f"gate {MARKUP}"
    write_report(tmp_path / "report.html", two_scripted_models(gate, seat))
    open_page(browser, tmp_path / "report.html")
    assert values(browser, "#classes td:first-child") == [seat, "", "table", "", gate]
    cells = values(browser, "#confusion .card:last-child tr", "[...e.cells].map(c => c.innerText)")
    assert cells[0] == ["Labelled as", seat, "table", gate, "(missed)"]
    assert cells[1] == [seat, "2", "0", "0", "1"] and cells[4] == ["(nothing)", "2", "0", "1", "-"]
    assert values(browser, "[data-gallery=Worse] figcaption") == [f"Lost: {seat} lost.png"]
    assert values(browser, "[data-gallery=Worse] img", "e.alt") == ["old", "new"]
    assert [has_colour(browser, "Worse", gallery.FOUND, n) for n in (0, 1)] == [True, False]
    assert not values(browser, "#figures .best") and values(browser, "#classes .best")


def test_a_bag_shows_its_topic_and_tracks(browser, show, tmp_path):
    messages = bags.pictures([ladder()[0]] * 5, topic=f"/{MARKUP}")
    show(bags.write_bag(tmp_path / "drive", messages), "-m", "ladder")
    assert f"/{MARKUP}" in values(browser, "header bdi")
    assert values(browser, ".tracks td:nth-child(3)") == ["5"]
    assert len(values(browser, "[data-gallery='Surest'] img")) == 1
    assert not values(browser, "#curves") and "odometry" in values(browser, "#plan p")[0]


def test_a_bag_with_odometry_shows_a_plan(browser, show, tmp_path):
    messages = [bags.Message("/tf_static", bags.START, bags.mounting())]
    for picture in bags.pictures([ladder()[0]] * 5):
        stamp = picture.recorded - bags.DELAY
        messages += [
            bags.Message("/tf", stamp + 1, bags.odometry(stamp, 10.0)),
            bags.Message(bags.INFO, stamp + 2, bags.camera_info(stamp)),
            picture,
        ]
    model = write_variant(tmp_path / "mine.npz", label=MARKUP)
    show(bags.write_bag(tmp_path / "drive", messages), "-m", model)
    number, label, place, _, why, _, went, fate = values(browser, ".objects td")
    assert (number, label, went, fate) == ("#1", MARKUP, "", "kept: in view")
    assert 11 < float(place.split(",")[0]) < 16 and "detection" in why
    assert values(browser, "#plan img", "e.alt") == ["Plan view"]


def test_two_folders_show_the_roc_curve_and_the_wrong_images(browser, show, tmp_path):
    with_it, without = write_two_folders(tmp_path)
    show(with_it, "--backgrounds", without, "-m", "ladder")
    assert values(browser, "#roc_area .value") == ["0.708"]
    assert values(browser, "#curves img", "e.alt") == ["Presence ROC"]
    assert values(browser, "[data-gallery='Worst misses'] bdi") == ["2.bmp"]
    assert values(browser, "[data-gallery='Worst false alarms'] bdi") == [str(without / "0.bmp")]


def test_a_set_with_no_objects_shows_no_ap(browser, show, ladders, relabel):
    relabel(lambda document: document.update(annotations=[]))
    show(ladders, "-m", "ladder")
    assert values(browser, "#false_boxes .value") == ["0.600"] and not values(browser, "#ap50")
    assert len(values(browser, "[data-gallery='Worst false boxes'] img")) == 3
