"""The app and its report in Firefox, by keyboard. The other browser tests use Chromium."""

import json
import shutil

import pytest

import foldwise
from tests.made_tables import customers
from tests.web.test_application import serving


@pytest.fixture
def firefox(tmp_path):
    webdriver = pytest.importorskip("selenium.webdriver")
    binary, driver = (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver"),
    )
    if not (binary and driver):
        pytest.skip("Firefox and geckodriver are not both on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.implicitly_wait(120)
        yield browser


@pytest.mark.slow
def test_the_whole_job(firefox, tmp_path):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return firefox.find_element("css selector", selector)

    def overflow():
        return firefox.execute_script("return document.documentElement.scrollWidth - innerWidth")

    customers().write_csv(table := tmp_path / "t.csv")
    with serving(tmp_path / "runs") as url:
        firefox.get(f"{url}/?lang=en")
        find("body.drawn #table").send_keys(str(table))
        find("#question:not([hidden]) [name=target]").send_keys("left", Keys.TAB)
        find("#columns .picked")
        find("#start").send_keys(Keys.ENTER)
        find("#use:not([hidden]) #new").send_keys(str(table))
        find("#score:not([hidden]) [name=top]").send_keys("5", Keys.ENTER)
        assert find("#scored a").text == "Download list-1.xlsx"

        firefox.execute_script("document.querySelector('iframe').style.width = '390px'")
        firefox.switch_to.frame(find("iframe"))
        find("body.drawn")
        assert overflow() <= 0
        firefox.get(f"{url}/runs/run-1/report.html")
        find("body.drawn nav a[href='#what-if']").send_keys(Keys.ENTER)
        ActionChains(firefox).send_keys(Keys.TAB, "7").perform()
        record = firefox.execute_script("""return Object.fromEntries(
            [...document.querySelectorAll("[data-column]")].map((x) =>
                [x.dataset.column, x.selectedOptions?.[0].text ?? Number(x.value)]))""")
        assert record["months"] == 7
        answer = json.loads(find("#case output").get_attribute("data-answer"))
        expected = foldwise.load(tmp_path / "runs/run-1").predict_one(record)
        assert answer["p_yes"] == pytest.approx(expected["p_yes"], rel=1e-9)
        find("#gains + .tools button").send_keys(Keys.ENTER)
        assert find("#gains + .tools button").text == "Copied"
        find("figure .tools button").send_keys(Keys.ENTER)
        WebDriverWait(firefox, 30).until(lambda _: list(tmp_path.glob("*.png")))
