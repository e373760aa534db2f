import json
import shutil

import matplotlib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib import font_manager

import bitscale as bs
import made_up
from bitscale.cli import main
from bitscale.plots import fonts
from bitscale.plots.maps import stress
from bitscale.studies import open_results


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def words(figure):
    return {text.get_text() for text in figure.findobj(matplotlib.text.Text)}


def test_every_form_is_drawn_with_its_names(tmp_path):
    names = [f"${at}$" for at in range(14)]
    data = bs.load("ekman").updated(items=tuple(names))
    for found in (*bs.structure(data).values(), bs.additive_clustering(data, 3)):
        figure = bs.plots.form(found)
        figure.savefig(tmp_path / "form.png")
        assert set(names) <= words(figure)


@pytest.mark.parametrize("n", [40, 400])
def test_a_dendrogram_has_a_dot_for_each_split_that_pays(n):
    points = np.random.default_rng(0).normal(size=(n, 2)) + 12 * np.eye(3, 2)[np.arange(n) % 3]
    result = bs.cluster(bs.load(points, "points"))
    ax = bs.plots.dendrogram(result).axes[0]
    assert ax.lines[0].get_xdata() == pytest.approx(result.tree.linkage[-2:, 2])
    assert len(ax.get_yticklabels()) == min(n, 50)


def test_maps_have_ticks_named_axes_and_stress():
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(30, 3)) * 100, columns=["mass", "span", "age"]
    )
    flat = bs.plots.group_map(bs.cluster(bs.load(table[["mass", "span"]], "points"))).axes[0]
    assert (flat.get_xlabel(), flat.get_ylabel()) == (
        "mass",
        "span",
    ) and flat.get_xticks().max() >= 100
    deep = bs.plots.group_map(bs.cluster(bs.load(table, "points"))).axes[0]
    assert "% of the variance" in deep.get_xlabel() and "stress 0." in deep.get_title("left")
    # The distances 1, 3, 2 in the order 1, 2, 3 are fitted by 1, 2.5, 2.5.
    assert stress(np.array([[0.0], [1], [3]]), np.array([1.0, 2, 3])) == pytest.approx(
        (0.5 / 14) ** 0.5
    )


def test_a_font_is_found_for_a_name_or_else_is_named(monkeypatch, tmp_path):
    installed = shutil.copy(font_manager.findfont("STIXGeneral"), tmp_path / "other.ttf")
    usual = [font for font in font_manager.fontManager.ttflist if font.name == "DejaVu Sans"]
    other = font_manager.FontEntry(fname=str(installed), name="Other", weight=400)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*usual, other])
    fonts._family_with.cache_clear()
    assert fonts.literal(["Öl", "\N{MATHEMATICAL FRAKTUR CAPITAL A}"])["family"][1:] == ["Other"]
    for name, family in (("犬", "Noto Sans CJK"), ("कुत्ता", "Noto Sans Devanagari")):
        with pytest.warns(fonts.MissingFontWarning, match=family):
            fonts.literal([name])
    fonts._family_with.cache_clear()


def test_the_command_names_the_form(tmp_path):
    output = run("structure", "ekman", "--out", tmp_path / "f.csv", "--report", tmp_path / "f.html")
    assert "best form: ring" in output and "434 445 465 472 490" in output
    assert (
        pd.read_csv(tmp_path / "f.csv").form[0] == "ring"
        and "The best form" in (tmp_path / "f.html").read_text()
    )
    assert json.loads(run("structure", "ekman", "--form", "chain,tree", "--json"))["best"] == "tree"
    run("cluster", "ekman", "--newick", tmp_path / "t.nwk")
    assert (tmp_path / "t.nwk").read_text() == bs.cluster("ekman").tree.to_newick() + "\n"


def test_a_sort_is_described_by_the_command_and_the_report(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "sorts.csv"
    piles = np.hstack([made_up.piles(rng, np.arange(12) // by % 3, 10, 0.05) for by in (4, 1)])
    pd.DataFrame(
        piles, pd.Index(list("abcdefghijkl"), name="card"), [f"s{i}" for i in range(20)]
    ).to_csv(path)
    assert "2 types of sorter" in run("sorts", path, "--out", tmp_path / "table.csv")
    assert pd.read_csv(tmp_path / "table.csv", index_col=0).shape == (12, 12)
    assert len(json.loads(run("sorts", path, "--json"))["by_type"]) == 2
    own = ",".join("aaaabbbbcccc"), ",".join("abc" * 4)
    assert "bootstrap interval" in run(
        "compare", path, "-k", "sorts", "--labels", own[0], "--labels", own[1]
    )
    run("cluster", path, "-k", "sorts", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text().partition("<main>")[2]
    places = [
        page.index(each)
        for each in ('class="cards"', 'class="facts"', "The tree", "form", "Types of sorter")
    ]
    assert places == sorted(places)


def test_a_study_fits_forms(tmp_path):
    study = {"data": "ekman", "forms": ["ring", {"name": "chain", "kicks": [1, 2]}]}
    bs.run(study, output=tmp_path / "out", workers=0)
    results = open_results(tmp_path / "out")
    assert list(results.forms.form) == ["ring", "chain(kicks=1)", "chain(kicks=2)"]
    assert results.parts(results.forms.saved_bits.idxmax())["order"] == list(bs.load("ekman").items)
    assert len(pd.read_csv(tmp_path / "out/forms.csv")) == 3
    assert "The best form is ring" in (tmp_path / "out/report.html").read_text()
