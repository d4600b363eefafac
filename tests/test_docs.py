"""The examples in the README, the guides and examples/ run."""

import ast
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import trialbook
from tests.ledgers import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
STANDING_ALONE = ("worth", "skill", "placebos", "mistakes")
READING_ORDER = ("researchers", "searches", "claims", *STANDING_ALONE, "analysts", "auditors", "api")


def run_blocks(page, languages=("python", "sh"), names=None):
    names = {} if names is None else names
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    blocks = re.findall(rf"```({'|'.join(languages)})\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page, "exec"), names)
        else:
            subprocess.run(["bash", "-e", "-c", code], env={**os.environ, "PATH": path}, check=True)
    return names


def test_the_manual_runs_in_reading_order_in_one_project(book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_blocks("README.md", ["python"])
    for guide in READING_ORDER:
        run_blocks(f"docs/{guide}.md", names=names)
    opened = "first-try momentum staged reversal best-five timing trend tpe bonds metals by-hand"
    assert [search.name for search in book.searches()][::-1] == opened.split()


@pytest.mark.parametrize("page", STANDING_ALONE)
def test_a_page_that_stands_alone_runs(book, page):
    run_blocks(f"docs/{page}.md")


def test_the_readme_runs(book, capsys):
    run_blocks("README.md", ["python"])
    assert re.match(r"first-try at position \d+: confirmed", capsys.readouterr().out)


def test_the_formats_own_verifier_accepts_a_bundle_and_no_changed_one(tmp_path):
    verify, frozen = run_blocks("docs/format.md")["verify"], ROOT / "tests" / "formats" / "1"
    key = (frozen / "verifier.key").read_text().strip()
    with (frozen / "project.bundle").open("rb") as file:
        assert verify(file, key)[0]["position"] == 1
    (tmp_path / "changed").write_bytes((frozen / "project.bundle").read_bytes().replace(b"pruned", b"failed"))
    with (tmp_path / "changed").open("rb") as file, pytest.raises(AssertionError):
        verify(file, key)


def test_the_formats_own_verifier_accepts_a_bundle_with_factors(book, tmp_path):
    run_blocks("docs/skill.md")
    with book.export(tmp_path / "bundle").open("rb") as file:
        assert run_blocks("docs/format.md")["verify"](file, book.verifier_key().strip())


def test_the_feature_search_confirms_only_the_planted_feature(book, capsys):
    runpy.run_path(ROOT / "examples" / "feature_search.py", run_name="__main__")
    noise, planted = capsys.readouterr().out.split("planted-feature: ")
    assert noise.startswith("noise-features: inconclusive")
    assert float(re.search(r"best IC ([\d.]+) on 1,000 days", noise)[1]) == pytest.approx(0.1, abs=0.025)
    assert re.match(r"confirmed.*pick: +feature=0 ", planted, re.DOTALL)
    assert (noise.count("agrees"), planted.count("agrees")) == (2, 2)


def test_a_month_of_work_ends_in_a_yes_and_replays(capsys):
    runpy.run_path(ROOT / "examples" / "a_month_of_work.py", run_name="__main__")
    printed = capsys.readouterr().out
    assert float(re.search(r"scratch trials: .*Sharpe ([\d.]+)", printed)[1]) > 0.7
    assert float(re.search(r"bug fixed: .*Sharpe ([\d.]+)", printed)[1]) < 0.7
    assert "gate for small-stocks-lag: yes" in printed
    assert "gate for market-trend: no" in printed
    assert re.search(r"replay: (\d+) of \1 agree", printed)


def test_the_moving_averages_run_on_a_thinner_grid(book, capsys):
    example = runpy.run_path(ROOT / "examples" / "sp500_moving_averages.py")
    example["GRID"]["slow"] = example["GRID"]["slow"][::11]
    example["main"]()
    assert capsys.readouterr().out.count(": not_significant") == 2
    counts = book.search("ma-vs-buy-and-hold").report().trials
    assert (counts.counted, counts.failed > 0, counts.pruned > 0) == (200, True, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors_of(path), f"{target}#{anchor}"


def anchors_of(page):
    """As GitHub makes them: lower case, with hyphens for spaces and no other punctuation."""
    headings = re.findall(r"(?m)^#+ (.*)$", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def codes_of(*models):
    """Every code that the source gives one of these models, however the call is written."""
    for path in (ROOT / "app" / "trialbook").rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        if any(f"{model}(" in source for model in models):
            module = ast.parse(source)
            for call in ast.walk(module):
                if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] in models:
                    code = next(iter([*call.args, *(word.value for word in call.keywords if word.arg == "code")]))
                    found = list(values_of(code, module))
                    # `doubt.code` passes on one that is found where the doubt is made.
                    assert found or isinstance(code, ast.Attribute), f"No code is found at {path}:{call.lineno}"
                    yield from found


def values_of(code, module):
    """A variable runs over the first items of the module's (code, words) tuples."""
    match code:
        case ast.Constant(value):
            yield value
        case ast.IfExp(body=body, orelse=orelse):
            yield from (*values_of(body, module), *values_of(orelse, module))
        case ast.Name():
            for node in ast.walk(module):
                match node:
                    case ast.Tuple([ast.Constant(str(first)), *rest]) if any(" " in ast.unparse(item) for item in rest):
                        yield first


@pytest.mark.parametrize(
    ("models", "some"),
    [
        (("Finding", "Doubt"), {"ruin", "backfilled", "not_run", "possible_leak", "factor_gaps", "wrong_side"}),
        (("NextStep",), {"look", "record_longer", "analysis_failed"}),
    ],
    ids=["findings and the gate's reasons", "next steps"],
)
def test_every_code_is_documented(models, some):
    codes = set(codes_of(*models))
    pages = [ROOT / "docs" / "analysts.md"] if "NextStep" in models else PAGES
    documented = "".join(page.read_text(encoding="utf-8") for page in pages)
    assert codes > some
    assert sorted(code for code in codes if f"`{code}`" not in documented) == []


def test_the_public_names_resolve_and_importing_loads_nothing_heavy():
    assert trialbook.__all__ == ["Book", "Report", "Search", "TrialbookError", "connect", "replay", "stats", "verify"]
    assert all(getattr(trialbook, name) for name in trialbook.__all__)
    script = "import sys, trialbook; assert 'numpy' not in sys.modules; trialbook.connect; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"scipy", "pandas", "pyarrow", "fastapi", "sqlalchemy", "matplotlib"}
