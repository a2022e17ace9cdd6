"""A real headless Chromium, in which a page is clicked and typed at as a person would."""
import itertools
import shutil

import pytest

from harness import IS_ROOT, scratch

webdriver = pytest.importorskip("selenium.webdriver", reason="needs Selenium for Python")
if not (shutil.which("chromium") and shutil.which("chromedriver")):
    pytest.skip("needs chromium and chromedriver", allow_module_level=True)

Keys = webdriver.Keys
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1366,900"]
SHOWN = "main > :not([hidden])"


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in [*FLAGS, f"--user-data-dir={scratch()}", *["--no-sandbox"] * IS_ROOT]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
        self.driver = webdriver.Chrome(service=service, options=options)
        self.loads = itertools.count()

    def console(self):
        """What the console has said since it was last asked."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def settle(self):
        """Wait until the tab is unpacked and drawn."""
        self.driver.execute_async_script("""
            const done = arguments[0];
            const check = (frames) => {
                if (document.querySelector("main")?.ariaBusy === "true") frames = 2;
                if (frames) requestAnimationFrame(() => check(frames - 1));
                else done();
            };
            check(2);""")

    def open(self, page, address=""):
        """Load a page afresh, even if it is the one shown."""
        self.driver.get(f"{page.as_uri()}?{next(self.loads)}#{address}")
        self.settle()

    def all(self, selector):
        """The elements in the tab that is shown."""
        return self.driver.find_elements("css selector", f"{SHOWN} {selector}")

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((found) => found.innerText)",
            f"{SHOWN} {selector}")

    def text(self, selector=""):
        return "\n".join(self.texts(selector))

    def named(self, selector, text):
        return next(found for found, label in zip(self.all(selector), self.texts(selector))
                    if text in label)

    def click(self, selector, text=""):
        self.named(selector, text).click()
        self.settle()

    def press(self, *keys):
        webdriver.ActionChains(self.driver, duration=0).send_keys(*keys).perform()
        self.settle()

    def drag(self, start, end):
        """Press at one point of the window and release at another: at the same one, a click."""
        actions = webdriver.ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(*start).pointer_down().move_to_location(*end).pointer_up()
        actions.perform()
        self.settle()

    def click_at(self, point):
        self.drag(point, point)

    def pixel(self, point):
        """The red, green and blue of the canvas at a point of the window."""
        return self.driver.execute_script("""
            const [canvas, [x, y]] = arguments;
            const {left, top} = canvas.getBoundingClientRect();
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(canvas, Math.round(left - x), Math.round(top - y));
            return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
            """, self.all("canvas")[0], point)

    def paint(self, name):
        """The red, green and blue that the style sheet gives a paint."""
        color = self.driver.execute_script(
            "return getComputedStyle(document.body).getPropertyValue(arguments[0])",
            f"--paint-{name}")
        return list(bytes.fromhex(color.strip()[1:]))
