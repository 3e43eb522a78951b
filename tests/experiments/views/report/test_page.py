import shutil
from contextlib import contextmanager

import pytest
from inspecting import AWKWARD, awkward_run, layered
from searching import GENES, small

from syntapse import compare
from syntapse.experiments.runs.reader import NoWinner, open_run
from syntapse.experiments.runs.runner import run
from syntapse.experiments.views.report.page import write_report

TREE = "i o f s t z_a seq(par(n, n), n)"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("There is no Chromium on the PATH.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def opened(browser, folder):
    """The folder's report, which must ask for nothing but itself and log no error."""
    address, requests, errors = write_report(folder).as_uri(), [], []
    with browser.new_page(offline=True) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page
        assert page.evaluate("window.hit") is None and page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert (requests, errors) == ([address], [])


def only(tree):
    return {"search__start": [tree], "search__evaluations": 1, "search__max_size": 1100, "training__epochs": 1}


def labels(page, selector):
    return sorted(page.locator(f"{selector} > text:first-of-type").all_text_contents())


def test_selecting_a_subtree_and_sliding_through_a_presentation(browser, tmp_path):
    with opened(browser, awkward_run(tmp_path, **only(TREE))) as page:
        assert labels(page, ".node.built") == []
        page.locator(".branch", has_text="par(M, M)").click()
        assert labels(page, ".node.built") == ["n 10", "n 9"]
        assert (
            page.locator(".node.built path").first.evaluate("each => getComputedStyle(each).fill")
            == "rgb(253, 230, 138)"
        )
        page.locator(".branch", has_text="t C").click()
        assert labels(page, ".node.built") == ["t 7", "z_a 8"]
        listed = " ".join(page.locator(".attributes > *").all_text_contents())
        assert listed.startswith("↓ inherited nodes_to_control n 9–11 existing_controls s 6 ↑ synthesized new_nodes")

        page.locator(".slider").fill("2")
        assert page.locator(".events").inner_text() == "n 9–10: sends A."
        assert page.locator(".edge.busy").count() == 3  # to the next node, twice, and to s
        page.locator(".slider").fill("12")
        assert "▲" not in page.locator(".network").text_content()
        page.locator(".slider").press("ArrowRight")
        assert page.locator(".cycle").inner_text() == "cycle 13 of 14"
        assert page.locator(".network").text_content().count("▲") == 5
        page.locator(".play").click()
        assert page.locator(".cycle").inner_text() == "cycle 14 of 14"
        assert AWKWARD[1] in page.locator(".network").text_content()


def test_a_run_leads_with_its_result_and_each_of_its_best_can_be_explored(browser, tmp_path):
    run(small(), tmp_path).store.close()
    with open_run(tmp_path) as stored, opened(browser, tmp_path) as page:
        assert (
            page.locator("main > :first-child .lead")
            .inner_text()
            .startswith(f"{stored.verdict.score:.4g}\ntest accuracy")
        )
        assert page.locator("#search figure svg").count() == 4 and page.locator("#productions figure").count() == 2
        ranked = sorted(stored.evaluations().items(), key=lambda pair: pair[1].rank, reverse=True)[:8]
        for entry, (id, _) in zip(page.locator(".entry").all(), ranked, strict=True):
            entry.press("Enter")
            assert page.locator("#explorer .tree-text").inner_text() == str(stored.tree(id))


@pytest.mark.parametrize(
    ("widths", "branch", "built", "badge"), [((300, 200), "×200", "n ×200", ""), ((12,), "M → n", "n ×12", "1 of 12")]
)
def test_a_collapsed_layer_is_highlighted_whole_or_in_part(browser, tmp_path, widths, branch, built, badge):
    run(small(**only(f"i o f s t z_a {layered(*widths)}")), tmp_path).store.close()
    with opened(browser, tmp_path) as page:
        page.locator(".branch", has_text=branch).first.click()
        assert labels(page, ".node.built") == [built] and page.locator(".node").count() < 16
        assert "".join(page.locator(".badge").all_text_contents()) == badge


def test_a_comparison_keeps_its_arms_names_as_text(browser, tmp_path):
    arms = {
        name: {"search": {"fix": {"C": control}}} for name, control in zip(AWKWARD, ["z_a", "s t z_a"], strict=False)
    }
    keys = {"task": {"name": "xor"}, "repeats": 2, "training": {"epochs": 2}, "search": {"workers": 1}, "arms": arms}
    compare(keys | {"compare": {"tree": TREE, "tune": {}}}, tmp_path)
    with opened(browser, tmp_path) as page:
        for part in ("#result", "#tables", "#entries"):
            assert all(name in page.locator(part).inner_text() for name in arms)
        assert AWKWARD[1] in page.locator("figure").first.text_content()
        assert "never fired" in page.locator(".diagnosis").first.inner_text()


def test_a_run_in_which_every_network_failed_says_why(syntapse, tmp_path):
    with pytest.raises(NoWinner):
        run(small(search__max_weights=1, search__generations=1), tmp_path)
    assert syntapse("report", str(tmp_path))[:2] == (0, f"{tmp_path / 'report.html'}\n")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No winner" in page and "more weights than search.max_weights" in page and str(tmp_path) not in page


def test_a_report_overwrites_only_html(syntapse, tmp_path):
    assert "holds no run" in syntapse("report", str(tmp_path))[2]
    assert "should end in .html" in syntapse("report", str(tmp_path), "--out", str(tmp_path / "run.sqlite"))[2]


def test_a_failure_names_the_grammar_but_not_its_folder(tmp_path):
    (grammar := tmp_path / "bad.ag").write_text(GENES.replace("n.count = width", "n.count = -width"))
    failing = {"grammar": str(grammar), **only("i o f s t z_a wide(2, 0, plain)")}
    with pytest.raises(NoWinner):
        run(small(**failing), tmp_path / "run")
    compare(small(**failing, repeats=1, arms={"a": {}, "b": {"seed": 2}}, compare={"tune": {}}), tmp_path / "arms")
    for folder in ("run", "arms"):
        page = write_report(tmp_path / folder).read_text()
        assert "bad.ag:" in page and str(tmp_path) not in page


def test_the_score_of_a_joined_model_is_not_passed_off_as_one_trees(tmp_path):
    with run(small(search__members=3, search__refit=True), tmp_path) as joined:
        members = ", ".join(map(str, joined.summary()["members"]))
    assert f"the mean of individuals {members}, trained again" in write_report(tmp_path).read_text()
