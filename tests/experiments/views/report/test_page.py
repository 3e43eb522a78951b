from contextlib import contextmanager

import pytest
from inspecting import AWKWARD, awkward_run, layered
from searching import GENES, small

from syntapse import compare
from syntapse.experiments.runs.reader import NoWinner
from syntapse.experiments.runs.runner import run
from syntapse.experiments.views.report.page import write_report

TREE = "i o f s t z_a seq(par(n, n), n)"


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
    assert ({each.partition("#")[0] for each in requests}, errors) == ({address}, [])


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
        assert "Z came from z_a 8, whose rule 'go'" in page.locator(".cause").inner_text()


def test_the_front_is_chosen_from_by_pointer_and_by_keys_and_the_choice_survives_a_reload(browser, tmp_path):
    with run(small(search__generations=2), tmp_path) as stored, opened(browser, tmp_path) as page:
        front = list(stored.front())
        assert len(front) > 1 and page.locator("#explorer .tree-text").inner_text() == str(stored.tree())
        for id in front:
            point = page.locator(f".point[data-entry='{id}']")
            point.click(force=True)  # Another point may lie over it.
            assert page.locator("#explorer .tree-text").inner_text() == str(stored.tree(id))
            assert f"export . --individual {id} " in page.locator("#explorer .command").inner_text()
        page.locator(".entry").nth(1).focus()
        for key in ("ArrowUp", "Space", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
            page.keyboard.press(key)
        page.locator(".branch").first.press("ArrowDown")
        page.reload()
        assert page.locator("#explorer h2").inner_text().startswith(f"Individual {front[0]}:")
        assert page.locator(".cycle").inner_text().startswith("cycle 2 of")
        assert page.locator(".selected").inner_text().startswith("N at position 1")
        page.locator("#explorer").press("Space")
        assert page.locator(".play").inner_text() == "Pause"
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(23, 23, 23)"


@pytest.mark.parametrize(
    ("widths", "branch", "built", "badge"),
    [((300, 200), "×200", "n 313–512", ""), ((12,), "M → n", "n 13–24", "1 of 12")],
)
def test_a_collapsed_layer_is_highlighted_whole_or_in_part(browser, tmp_path, widths, branch, built, badge):
    run(small(**only(f"i o f s t z_a {layered(*widths)}")), tmp_path).store.close()
    with opened(browser, tmp_path) as page:
        page.locator(".branch", has_text=branch).first.click()
        assert labels(page, ".node.built") == [built] and page.locator(".node").count() < 16
        assert "".join(page.locator(".badge").all_text_contents()) == badge
        assert built in page.locator(".timing text").all_text_contents()
        assert badge or page.locator(".selected").inner_text().endswith("which built 1.")


def test_a_comparison_keeps_its_arms_names_as_text(browser, tmp_path):
    arms = {
        name: {"search": {"fix": {"C": control}}} for name, control in zip(AWKWARD, ["z_a", "s t z_a"], strict=False)
    }
    keys = {"task": {"name": "xor"}, "repeats": 2, "training": {"epochs": 2}, "search": {"workers": 1}, "arms": arms}
    compare(keys | {"compare": {"tree": TREE, "tune": {}}}, tmp_path)
    with opened(browser, tmp_path) as page:
        for part in ("#result", "#tasks", "#entries"):
            assert all(name in page.locator(part).inner_text() for name in arms)
        assert AWKWARD[1] in page.locator(".keys").nth(1).text_content()
        assert "never fired" in page.locator(".diagnosis").first.inner_text()
        page.locator(".entry").last.click()
        page.reload()
        assert page.locator("#explorer h2").inner_text() == f"Arm {AWKWARD[1]} on xor"
        assert 0 <= page.locator("#explorer h2").bounding_box()["y"] < 400


def test_a_run_in_which_every_network_failed_says_why(syntapse, tmp_path):
    with pytest.raises(NoWinner):
        run(small(search__max_weights=1, search__generations=1), tmp_path)
    assert syntapse("report", str(tmp_path))[:2] == (0, f"{tmp_path / 'report.html'}\n")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No winner" in page and "more weights than search.max_weights" in page and str(tmp_path) not in page
    assert "<figure" not in page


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
