import pytest

from tests.apps.dashboard.browser import DESKTOP, Dashboard, chromium, show

# What Chromium itself logs while a test has the hub or the dashboard down.
OUTAGES = ("WebSocket connection to", "net::ERR_CONNECTION_", "net::ERR_EMPTY_RESPONSE")


# Not for the whole session: Playwright's event loop would stop later tests from running their own.
@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def dashboard(hub, cli):
    """`hubbub dashboard` on the test's hub, as alice."""
    dashboard = Dashboard(cli)
    yield dashboard
    dashboard.stop()


@pytest.fixture(scope="package")
def window(browser):
    """A blank tab that holds one window open, since a new window costs about a second."""
    with browser.new_context(viewport=DESKTOP, color_scheme="light") as context:
        yield context.new_page()


@pytest.fixture
def context(window):
    """A browser profile with no cookies."""
    yield window.context
    for page in window.context.pages[1:]:
        page.close()
    window.context.clear_cookies()


@pytest.fixture
def complaints():
    """The page's exceptions and console errors, CSP violations among them."""
    return []


@pytest.fixture
def page(dashboard, context, complaints):
    """A logged-in page on the Overview. The test fails if it leaves any `complaints`."""
    page = context.new_page()
    page.on("pageerror", lambda error: complaints.append(error.stack or error.message))
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.goto(dashboard.url)
    show(page, "overview")
    yield page
    # A later dashboard may get the same port, and with it this origin.
    page.evaluate("localStorage.clear()")
    page.close()
    assert [each for each in complaints if not any(sign in each for sign in OUTAGES)] == []
