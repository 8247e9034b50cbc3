"""The manual as a site, in Chromium."""

import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from playwright.sync_api import expect

ROOT = Path(__file__).parents[1]
PAGES = sorted(path.stem for path in (ROOT / "docs").glob("*.md"))
CUT_OFF = """all => all.filter(table => {
  const edge = table.closest("article").getBoundingClientRect().right;
  return table.scrollWidth > table.clientWidth + 1 || table.getBoundingClientRect().right > edge + 1;
}).map(table => table.rows[0].innerText)"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    pytest.importorskip("zensical")
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copy(ROOT / "mkdocs.yml", folder)
    subprocess.run([sys.executable, "-m", "zensical", "build"], cwd=folder, check=True)
    handler = partial(SimpleHTTPRequestHandler, directory=folder / "build" / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}/"
        running.shutdown()


@pytest.fixture
def page(browser, address):
    """It must ask no other host for anything, and raise no error."""
    opened, faults = browser.new_page(viewport={"width": 1280, "height": 720}), []
    opened.on("pageerror", faults.append)
    opened.on("request", lambda request: request.url.startswith((address, "blob:")) or faults.append(request.url))
    yield opened
    opened.close()
    assert not faults


def test_every_page_is_in_the_menu():
    menu = yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"]
    assert sorted(re.findall(r"([\w-]+)\.md", str(menu))) == PAGES


@pytest.mark.parametrize("width", [1280, 390])
def test_the_search_is_in_sight_and_finds_a_flag_and_a_system(page, address, width):
    page.set_viewport_size({"width": width, "height": 720})
    page.goto(f"{address}commands/#evaluate")
    button = page.locator("header .md-search__button:visible, header label[for=__search]:visible").first
    expect(button).to_be_in_viewport()
    button.click()
    box = page.get_by_role("combobox")
    expect(box).to_be_in_viewport()
    for words in ["--endpoint", "reader:novel"]:
        box.fill(words)
        found = page.get_by_role("option").filter(has_text=words).first
        expect(found).to_be_visible(timeout=30_000)
    found.click()
    expect(page.locator("article")).to_contain_text("reader:novel")


def test_no_table_is_cut_off_on_a_desktop(page, address):
    tables, cut_off = 0, []
    for name in PAGES:
        page.goto(address if name == "index" else f"{address}{name}/")
        tables += page.locator("article table").count()
        cut_off += [(name, head) for head in page.locator("article table").evaluate_all(CUT_OFF)]
    assert tables and not cut_off
