"""A shop's pages on an origin of their own, and a browser's view of them."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from playwright.sync_api import expect

# On a busy machine Chromium may paint a page that it has half read, and the rest then shifts it. `expect` forbids that.
FRAME = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,"><link rel="expect" href="#end" blocking="render"><title>Shop</title>
{}<footer id="end">The end</footer>"""
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="900"/>'
# Shifts that follow a key or a click count too.
SHIFTS = """window.shifted = 0;
new PerformanceObserver((found) => found.getEntries().forEach((one) => (shifted += one.value)))
  .observe({ type: "layout-shift", buffered: true })"""


class Pages(ThreadingHTTPServer):
    """Any path that has not been written is an empty page."""

    def __init__(self, stack):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin, self.written = f"http://127.0.0.1:{self.server_port}", {}
        Thread(target=self.serve_forever, args=[0.01]).start()
        stack.callback(self.server_close)
        stack.callback(self.shutdown)

    def write(self, path, html):
        self.written[path] = html
        return self.origin + path


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        is_picture = self.path.endswith(".svg")
        self.send_response(200)
        self.send_header("Content-Type", "image/svg+xml" if is_picture else "text/html")
        self.end_headers()
        self.wfile.write((PICTURE if is_picture else FRAME.format(self.server.written.get(self.path, ""))).encode())

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


class Shopper:
    """One browser, with all that its tabs have posted, and their script errors."""

    def __init__(self, context):
        self.context, self.requests, self.errors = context, [], []
        context.add_init_script(SHIFTS)
        context.on("request", lambda request: request.method != "GET" and self.requests.append(request))
        context.on("weberror", lambda fault: self.errors.append(fault.error.stack))
        self.page = context.new_page()

    def posted(self, ending):
        settle(self.page)
        return [json.loads(request.post_data) for request in self.requests if request.url.endswith(ending)]

    @property
    def cookies(self):
        return {cookie["name"]: cookie["value"] for cookie in self.context.cookies()}

    @property
    def user_id(self):
        return f"visitor:{self.cookies['rather_visitor']}"


def settle(page):
    """Lets timers that are due run, and observers report."""
    page.evaluate("new Promise((end) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(end))))")


def wait_for_shelves(page):
    expect(page.locator("rather-shelf:not([state=ready], [state=empty])")).to_have_count(0)
    settle(page)


def call(page, *words):
    page.evaluate("(words) => (window.Rather ??= []).push(words)", list(words))
    settle(page)


def titles(page, placement):
    return page.locator(f"rather-shelf[placement={placement}] .rather-title")
