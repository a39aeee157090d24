"""Neo4j Browser in real Chromium, on the managed server."""

import shutil
import socket
from urllib.parse import urlsplit

import psutil
import pytest
from handmade import GATES
from playwright.sync_api import expect, sync_playwright

import coherence
from coherence.db import server

PATIENCE = 120_000


def test_a_named_query_is_run_from_the_guide_and_no_request_leaves_the_machine(as_new):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    coherence.score(texts={"the-dropout": GATES}, method="entity-graph")
    with coherence.db_browser(port=0) as address, sync_playwright() as playwright:
        port = urlsplit(address).port
        assert [c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port == port] == [
            "127.0.0.1"
        ]
        assert server.connection().password not in address
        tab, hosts = playwright.chromium.launch(executable_path=chromium).new_page(), set()
        tab.set_default_timeout(PATIENCE)

        def only_local(route):
            hosts.add(host := urlsplit(route.request.url).hostname)
            route.continue_() if host in ("127.0.0.1", "localhost") else route.abort()

        tab.route("**/*", only_local)
        tab.goto(address)
        tab.get_by_test_id("password").fill(server.connection().password)
        tab.get_by_test_id("connect").click()
        expect(tab.get_by_text("You are connected as user")).to_be_visible(timeout=PATIENCE)
        tab.get_by_test_id("editor-Run").first.click()
        for statement, result in (":param", "Successfully set"), ("side by side", '"the-dropout"'):
            tab.locator("pre.runnable", has_text=statement).click()
            tab.get_by_test_id("editor-Run").first.click()
            expect(tab.get_by_text(result)).to_be_visible(timeout=PATIENCE)
    assert hosts == {"127.0.0.1", "localhost"}


def test_a_port_that_is_taken_and_another_server_are_refused(as_new, run, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run("db", "browser", "--port", taken.getsockname()[1])
    assert result.exit_code == 2 and "Choose another with --port" in result.stderr
    monkeypatch.setenv("NEO4J_URI", server.connection().uri)
    result = run("db", "browser")
    assert result.exit_code == 2 and "NEO4J_URI" in result.stderr
