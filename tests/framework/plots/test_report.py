import html
import json
import pathlib
import re
import shutil

import attrs
import numpy as np
import pandas as pd
import pytest

import fatekit as fk
from fatekit.report import alignment, fates, genes, methods, overview, page, write_report
from fatekit.report.blocks import Caution, Plot, Table, listing
from fatekit_spec import Chain
from toys import y_shape

CHROMIUM_FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def reports(tmp_path_factory, mapped, aligned):
    folder = tmp_path_factory.mktemp("reports")
    write_report(mapped, folder / "fates.html")
    aligned.save(folder / "run", report=False)
    write_report(fk.read(folder / "run"), folder / "alignment.html")
    return folder


@pytest.fixture
def report_of(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "DPI", 30)

    def text_of(result):
        write_report(result, tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return text_of


def headings(text):
    assert "could not be" not in text
    return [title.strip() for title in re.findall("<h2>([^<]*)", text)][2:-1]


def cautions(blocks):
    return " ".join(block.text for block in blocks if isinstance(block, Caution))


def test_a_report_on_fates_says_what_was_found_and_how(reports, mapped):
    text = (reports / "fates.html").read_text(encoding="utf-8")
    assert headings(text) == ["Cells", "Dynamics", "States", "Fates", "Driver genes", "Gene trends"]
    assert "<script>alert" not in text
    assert "3 more were filtered out" in text
    for sentence in [*mapped.record.notes, *mapped.record.citations]:
        assert sentence in html.unescape(text)


def test_a_saved_alignment_can_be_reported(reports):
    text = (reports / "alignment.html").read_text(encoding="utf-8")
    assert headings(text) == ["Alignment", "Aligned genes", *["Cells", "Trajectory"] * 2]
    assert "Only in Input 1: Early Alpha and &lt;script&gt;" in text


def test_a_chain_without_clusters(report_of):
    adata = y_shape()
    del adata.obs["clusters"]
    result = fk.Pipeline(kernel=fk.kernel("connectivity")).run(adata)
    assert headings(report_of(result)) == ["Cells", "Dynamics"]


def test_one_terminal_state(report_of, mapped):
    text = report_of(mapped.revise({"estimator.terminal": ["=1+1"], "trends.cluster": False}))
    assert headings(text) == ["Cells", "Dynamics", "States", "Fates", "Gene trends"]
    assert "=1+1 is the only fate" in text


def test_pseudotime_and_trends_alone(report_of, awkward_data):
    slots = {"pseudotime": {"use": "dpt", "root": "Progenitor"}, "trend_fitter": {"use": "spline"}}
    result = fk.Pipeline.from_dict(slots | {"trends": {"test": True}}).run(awkward_data)
    assert headings(text := report_of(result)) == ["Cells", "Gene trends"]
    assert "Tests of trends" in text


def test_three_linear_inputs(report_of, awkward_data):
    slots = {"pseudotime": {"use": "dpt", "root": "Progenitor"}, "aligner": [{"use": "dtw"}]}
    result = fk.Pipeline.from_dict(slots).run(*(awkward_data[start::3] for start in range(3)))
    assert headings(report_of(result)) == [
        "All inputs",
        *(f"{title}: Input {n}" for n in (2, 3) for title in ("Alignment", "Aligned genes")),
        *["Cells"] * 3,
    ]


def test_a_disconnected_graph_is_cautioned_against(mapped):
    assert not cautions(overview.cells(mapped))
    edges, is_beta = mapped.chain.matrix.tocoo(), (mapped.data.obs["clusters"] == "=1+1").to_numpy()
    edges.data = edges.data * (is_beta[edges.row] == is_beta[edges.col])
    edges.eliminate_zeros()
    cut = attrs.evolve(mapped, chain=Chain.from_weights(edges, mapped.chain.cells))
    assert f"{is_beta.sum()} cells outside the largest, in =1+1" in cautions(overview.cells(cut))


def test_a_weak_state_is_cautioned_against(mapped):
    evidence = mapped.states.evidence.assign(stability=0.99)
    evidence.loc["=1+1", "stability"] = 0.4
    weak = attrs.evolve(mapped, states=attrs.evolve(mapped.states, evidence=evidence))
    assert "by stability: =1+1 (0.40)." in cautions(fates.states(weak))


def test_a_fate_that_loses_its_own_cluster_is_cautioned_against(mapped):
    assert not cautions(fates.fates(mapped))
    rolled = mapped.fates.set_axis(np.roll(mapped.fates.columns, 1), axis=1)
    assert "cluster =1+1 are likelier" in cautions(fates.fates(attrs.evolve(mapped, fates=rolled)))


def test_a_cascade_leaves_out_the_drivers_of_other_fates(mapped):
    own = mapped.leading_drivers(10)
    for name in own:
        assert set(genes.cascade_genes(mapped, name)) == set(own[name])
    named = [drivers[0] for drivers in own.values()]
    asked = mapped.revise({"trends.genes": named, "trends.cluster": False})
    assert set(genes.cascade_genes(asked, "=1+1")) == set(named)


def test_the_summary_marks_a_doubtful_match(aligned):
    (comparison,) = aligned.alignment.comparisons
    support = comparison.support.where(comparison.support.index == "Progenitor", 1.0)
    support["Progenitor"] = 0.5
    finding = next(alignment._matches(aligned, attrs.evolve(comparison, support=support)))
    assert re.findall(r"(\w+) \(doubtful\)", finding.text) == ["Progenitor"]


def test_names_with_commas_are_listed_with_semicolons():
    assert listing("abc") == "a, b and c"
    assert listing(["T cell, naive", "B", "NK"]) == "T cell, naive; B and NK"


def test_the_methods_name_what_ran_and_what_was_changed(mapped, aligned):
    assert "; weight = 0.8) and connectivity" in methods.paragraph(mapped.record)
    text = methods.paragraph(aligned.record)
    assert "; root = Progenitor)" in text
    assert "restore_forks" not in text
    assert "velocity" not in text  # In the pipeline, but not run, since there was a root.


def test_plots_and_tables_shrink_to_their_budgets(report_of, mapped, monkeypatch):
    sections = {title: page.SECTIONS[title] for title in ("Cells", "Driver genes")}
    for name, value in {
        "SECTIONS": sections,
        "DPI": 150,
        "IMAGE_BYTES": 60_000,
        "TABLE_BYTES": 9000,
    }.items():
        monkeypatch.setattr(page, name, value)
    text = report_of(mapped)
    assert headings(text) == list(sections)
    assert sum(map(len, re.findall('base64,([^"]+)', text))) <= 80_010
    (rows,) = re.findall('application/json">(.*)</script>', text)
    assert len(rows) <= 9000
    assert {row[1] for row in json.loads(rows)} == set(mapped.fates.columns)
    assert "the CSV file beside it holds all" in text


def test_a_part_that_fails_does_not_cost_the_run(report_of, mapped, monkeypatch, caplog):
    sections = {
        "Fine": lambda _: [Plot("Odd", "", lambda: 1 / 0)],
        "Broken": lambda _: (1 / number for number in [0]),
    }
    monkeypatch.setattr(page, "SECTIONS", sections)
    text = report_of(mapped)
    assert "“Odd” could not be drawn. division by zero" in text
    assert "“Broken” could not be written. division by zero" in text
    assert "ZeroDivisionError" in caplog.text


def test_the_report_leaves_matplotlib_as_it_was(tmp_path, python):
    script = """
import sys, pathlib, matplotlib, toys, fatekit as fk
from fatekit.report import write_report
matplotlib.rcParams["text.usetex"] = True
result = fk.Pipeline(kernel=fk.kernel("connectivity")).run(toys.y_shape())
write_report(result, path := pathlib.Path(sys.argv[1]))
assert "could not be" not in path.read_text(encoding="utf-8")
assert matplotlib.rcParams["text.usetex"] and "matplotlib.pyplot" not in sys.modules
"""
    python("-c", script, tmp_path / "report.html", cwd=pathlib.Path(__file__).parents[2])


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )


@pytest.mark.needs("playwright")
def test_long_headings_wrap_so_that_a_table_fits_a_laptop(browser, tmp_path):
    rows = pd.DataFrame({f"pseudotime correlation {number}": [0.5] for number in range(7)})
    sections = [page.Section("Scores", [Table("Scores", "", rows)])]
    page.write_page(path := tmp_path / "page.html", "", sections)
    tab = browser.new_page(viewport={"width": 1366, "height": 800}, offline=True)
    tab.goto(path.as_uri())
    assert tab.locator(".scroll").evaluate("frame => frame.scrollWidth <= frame.clientWidth")
    tab.close()


@pytest.mark.needs("playwright")
@pytest.mark.parametrize("width", [1366, 375])
@pytest.mark.parametrize("name", ["fates.html", "alignment.html"])
def test_the_page_works_in_a_browser(browser, reports, name, width):
    tab, events = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    tab.on("pageerror", events.append)
    tab.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda request: events.append(request.url))
    tab.goto(url := (reports / name).as_uri())

    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert tab.evaluate("[...document.images].filter(image => image.naturalWidth).length") >= 10
    frames = "[...document.images].map(image => image.parentElement.clientHeight)"
    assert min(tab.evaluate(frames)) > 100
    assert tab.evaluate("[...document.links].every(a => document.querySelector(a.hash))")
    assert "<script>alert(1)</script>" in tab.inner_text("#summary")

    table = tab.locator(".searchable").first

    def column(number):
        return table.locator(f"tbody td:nth-child({number})").all_inner_texts()

    table.get_by_text("Show more").click()
    assert len(column(1)) == 62
    for gene in ("=1+1", "</script><script>alert(2)", "Beta-2"):
        table.get_by_role("searchbox").fill(gene.upper())
        assert column(1)[0] == gene
    table.get_by_role("searchbox").fill("no-such-gene")
    assert table.locator("output").inner_text() == "0 of 0 rows"

    table.get_by_role("searchbox").fill("")
    (chosen,) = table.locator("select").first.select_option(index=2)
    table.locator("th").nth(4).click()
    assert set(column(2)) == {chosen}
    assert (np.diff([float(value) for value in column(5)]) >= 0).all()
    assert [event for event in events if not str(event).startswith("data:")] == [url]
    tab.close()
