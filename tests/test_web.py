import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

import m21compose as mc

FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)
COUNT_TONES = """
window.tones = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (time) { tones.push(this.frequency.value); start.call(this, time); };
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory, chorales):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        pytest.skip("chromium and chromedriver are not installed")
    folder = tmp_path_factory.mktemp("page")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [
        *FLAGS.split(),
        "disable-dev-shm-usage",
        f"user-data-dir={folder / 'profile'}",
        *["no-sandbox"] * as_root,
    ]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as window:
        window.address = mc.trace("bach/bwv244.54", chorales).write(folder / "report.html").as_uri()
        yield window


@pytest.fixture
def page(browser):
    browser.set_window_size(1300, 1000)
    browser.get(browser.address)
    browser.execute_script(COUNT_TONES)
    yield browser
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def lit_notes(page):
    return page.execute_script("return [...document.querySelectorAll('.on')].map(note => note.id)")


def test_it_stands_alone(page):
    assert page.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert (
        page.execute_script(
            "return [...document.images].every(image => image.naturalWidth > 0) && document.images.length"
        )
        > 5
    )
    assert (
        page.execute_script(
            "const ids = [...document.querySelectorAll('[id]')].map(e => e.id); return ids.length - new Set(ids).size"
        )
        == 0
    )
    assert "copies from" in page.find_element(By.CLASS_NAME, "reason").text


def test_pointing_lights_the_partner_and_clicking_plays_it(page):
    region = page.find_element(By.CSS_SELECTOR, ".region[data-side=b] > rect")
    webdriver.ActionChains(page).move_to_element(region).perform()
    assert {lit.get_attribute("data-side") for lit in page.find_elements(By.CSS_SELECTOR, ".region.lit")} == {"a", "b"}
    webdriver.ActionChains(page).click().perform()
    first = WebDriverWait(page, 30, 0.05).until(lit_notes)
    assert all(name.startswith("v0p1-") for name in first)
    WebDriverWait(page, 30, 0.05).until(lambda _: lit_notes(page) not in (first, []))
    assert len(page.execute_script("return tones")) >= 4


def test_the_keyboard_switches_teacher_plays_and_stops(page):
    Select(page.find_element(By.ID, "views")).select_by_index(2)
    assert [view.is_displayed() for view in page.find_elements(By.CLASS_NAME, "view")][:3] == [False, False, True]
    page.find_element(By.ID, "views").send_keys(Keys.TAB)
    page.switch_to.active_element.send_keys(Keys.ENTER)
    assert WebDriverWait(page, 30, 0.05).until(lit_notes)[0].startswith("v2p0-")
    assert max(page.execute_script("return tones.slice(0, 4)")) == pytest.approx(440)
    page.switch_to.active_element.send_keys(Keys.ESCAPE)
    assert not lit_notes(page)


def test_a_narrow_screen_does_not_overflow(page):
    page.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride", {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    )
    assert page.execute_script("return document.documentElement.scrollWidth") <= 360
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
