import json
import shutil
import subprocess
from itertools import count

import pytest


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("There is no Chromium on the PATH.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def chromium(browser):
    """Opens an address at a width, and gives what a script returns there."""
    with browser.new_page(offline=True) as page:

        def evaluate(address, width, script):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(address)
            return page.evaluate(script)

        yield evaluate


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """The same as `chromium`. Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("There is no Firefox on the PATH.")
    client, ids = pytest.importorskip("websockets.sync.client"), count()
    command = [program, "--headless", "--remote-debugging-port=0", "--profile", tmp_path_factory.mktemp("firefox")]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    try:
        server = next(line.split()[-1] for line in process.stderr if "WebDriver BiDi listening" in line)
        with client.connect(f"{server}/session", proxy=None) as connection:

            def ask(method, **params):
                connection.send(json.dumps({"id": next(ids), "method": method, "params": params}))
                return json.loads(connection.recv(timeout=60))["result"]

            def evaluate(address, width, script):
                ask("browsingContext.setViewport", **tab, viewport={"width": width, "height": 800})
                ask("browsingContext.navigate", **tab, url=address, wait="complete")
                answer = ask(
                    "script.evaluate", target=tab, expression=f"JSON.stringify(({script})())", awaitPromise=False
                )
                return json.loads(answer["result"]["value"])

            ask("session.new", capabilities={})
            tab = {"context": ask("browsingContext.create", type="tab")["context"]}
            yield evaluate
    finally:
        process.kill()
        process.wait()
        process.stderr.close()
