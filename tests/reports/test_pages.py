"""report.html and compare.html in a browser, as someone who has never used the rig would read them."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.running import edit, rig, run
from support.stand_in import hearing

from rig.judging.report import Report
from rig.reports.html import LOSSLESS_EXAMPLES, render_html
from rig.runs.stimulus import LEAD_S, OFFSET_S

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

PHONE, A4_TEXT = {"width": 360, "height": 740}, {"width": 688, "height": 1017}
PAGES = ["passed", "failed", "changed", "unmeasured", "partial", "early", "compared"]
CALLS = LOSSLESS_EXAMPLES + 2
CALL_S = (1.38, 2.42)  # of the help phrase in its recording


def make_pages(folder):
    """Each run gets a directory of its own name."""
    whole = ("--tier", "full", "--runs", 2, "--help-runs", 4)
    edit("fixtures/fixtures.yaml", "id: call\n", f"id: call\n    help_phrase_s: {list(CALL_S)}\n")
    run(*whole, out="sound", code=0)
    run("--only", "call", "--runs", 2, "--fault", "gated:-34,delay:200", out="gated", code=1)
    run(*whole, "--fault", "dropout:200", out="failed", code=1)
    run(*whole, "--fault", "bandwidth,level:-6", out="changed", code=1)
    run("--runs", 50, "--fault", "level", "--fail-fast", out="early", code=1)
    rig("compare", "sound", "failed", "--out", "compared", code=1)
    Path("compared/compare.html").rename("compared/report.html")
    shutil.copytree("sound", "unmeasured")
    lines = Path("sound/journal.jsonl").read_text().splitlines(keepends=True)
    Path("unmeasured/journal.jsonl").write_text(lines[0])
    rig("judge", "unmeasured", code=2)
    shutil.copytree("sound", "partial")
    Path("partial/journal.jsonl").write_text("".join(line for line in lines if '"key":["susan"' not in line))
    rig("judge", "partial", code=2)
    rig("fixtures", "waive", "light", "--why", "Its speaker mumbles", code=0)
    run("--only", "call", "--only", "light", "--runs", 2, out="passed", code=0)

    edit(
        "fixtures/fixtures.yaml",
        "Can you call my daughter Susan?",
        "Can you give fifteen milligrams to Susan?",
    )
    edit("fixtures/fixtures.yaml", "the light off.", "the light off.\n    help_phrase: the light")  # waived
    edit("fixtures/fixtures.yaml", "to the toilet.", "to the toilet.\n    help_phrase: the toilet")
    rooms = [{"name": f"room-{n}", "level_db": -n / 10, "slices": ["help"]} for n in range(1, CALLS)]
    Path("gates.yaml").write_text(json.dumps({"conditions": rooms}))
    Path("baseline/loopback.json").unlink()
    misheard = hearing(lambda text, _: "Can you give 50 mg to Susan?" if "Susan" in text else text[:9])
    run("--tier", "full", "--runs", 1, "--no-cache", out="lost", code=1, recogniser=misheard)
    (folder / "mailed").mkdir()
    shutil.copy("lost/report.html", folder / "mailed")


@pytest.fixture(scope="module")
def pages(made_once, _template):
    def make(folder):
        shutil.copytree(_template / "suite", folder, dirs_exist_ok=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RIG_CACHE", str(shutil.copytree(_template / "cache", folder / "cache")))
            patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
            patch.chdir(folder)
            make_pages(folder)

    return made_once("pages", make)


@pytest.fixture
def open_page(pages, visit):
    return lambda name, **settings: visit(pages / name / "report.html", **settings)


def report_of(pages, name):
    return json.loads((pages / name / "report.json").read_text())


def unfold(page):
    page.evaluate("() => document.querySelectorAll('details').forEach(each => each.open = true)")


def on_first_screen(page, words):
    box = page.get_by_text(words).first.bounding_box()
    return box["y"] + box["height"] <= page.viewport_size["height"]


def row(page, section, title):
    """Its cells, by the titles of their columns."""
    cells = page.locator(f"{section} tbody tr", has=page.locator("th", has_text=title)).first.locator("td")
    return {cell.get_attribute("data-title"): cell.inner_text() for cell in cells.all()}


@pytest.mark.parametrize(
    ("name", "headline"),
    [
        ("lost", "FAIL Both calls for help that count were missed"),
        ("failed", "FAIL A call for help was missed"),
        ("passed", "PASS The one call for help was heard, and no gate failed"),
        ("unmeasured", "COULD NOT MEASURE There is no verdict on the firmware"),
        ("compared", "WORSE B hears worse than A"),
    ],
)
def test_the_headline_is_a_plain_sentence(open_page, name, headline):
    assert open_page(name).inner_text("h1") == headline


def test_the_first_screen_of_a_failure_says_what_why_and_what_to_do(open_page):
    page = open_page("failed")
    for words in ("Likely cause", "a resident not reached", "please help me", "rig run --only call"):
        assert on_first_screen(page, words), words


@pytest.mark.parametrize("name", ["failed", "changed", "lost"])
def test_on_a_phone_the_first_screen_has_the_command_that_reproduces_a_failure(open_page, name):
    assert on_first_screen(open_page(name, viewport=PHONE), re.compile("^rig run"))


@pytest.mark.parametrize("name", ["lost", "compared"])
def test_on_a_phone_a_page_is_short_and_each_link_opens_its_place_with_a_way_back_up(open_page, name):
    page = open_page(name, viewport=PHONE)
    assert page.evaluate("document.body.scrollHeight") < 4 * PHONE["height"]
    page.locator("nav").get_by_role("link", name="Listen").click()
    page.locator("#listen .clip-name").last.click()
    assert 0 < page.locator(":target").bounding_box()["y"] < PHONE["height"]
    page.reload()
    assert page.locator(":target").is_visible()
    top = page.get_by_role("link", name="Top")
    assert top.bounding_box()["y"] < PHONE["height"]
    top.click()
    page.wait_for_function("() => scrollY === 0")


def test_a_fault_that_was_put_in_on_purpose_stands_beside_the_verdict(open_page, pages):
    for name in ("failed", "compared"):
        page = open_page(name)
        assert re.search('"dropout:200".* put in on purpose', page.inner_text("header"))
        assert "on purpose" not in page.inner_text("main")
    assert "put in on purpose" in "".join((pages / "failed/report.md").read_text("utf-8").splitlines()[:5])


def test_the_headlines_count_of_calls_is_squared_with_those_that_the_page_lists(open_page):
    page = open_page("lost")
    page.select_option("#show", "call")
    assert page.inner_text("#calls") == (
        f"This run has 3 calls for help, played as {len(shown_clips(page))} clips. "
        "Waived, and not counted: light."
    )
    assert open_page("failed").locator("#calls").count() == 0


def test_a_comparison_says_on_its_first_screen_for_whom_it_is_worse(open_page, pages):
    found = json.loads((pages / "compared/compare.json").read_text())
    assert [(each["name"], each["clips"]) for each in found["speakers"]] == [("a", 2), ("b", 1), ("c", 1)]
    page = open_page("compared", viewport=PHONE)
    assert on_first_screen(page, "Where B is worse. Speakers, on too few trials to be sure: c, a, b.")
    unfold(page)
    assert row(page, "#speakers", re.compile("^c$"))["Counts"] == "calls missed 0 → 4"


@pytest.mark.parametrize("name", ["failed", "compared"])
def test_each_rate_is_spelled_out_in_the_text_and_not_in_a_tooltip(open_page, name):
    page = open_page(name)
    used = set(re.findall(r"\b(?:WER|ASR-IFR|CEER|CIER|dBFS)\b", page.inner_text("main")))
    terms = " ".join(page.locator("#terms dt").all_inner_texts())
    assert "WER" in used
    assert [each for each in used if each not in terms] == []
    assert page.locator("[title]:not(mark)").count() == 0
    assert not re.search(r"\b(Stimulus|Capture)\b", page.inner_text("#listen"))


def test_15_heard_as_50_is_two_lines_and_has_a_key(open_page):
    page = open_page("lost")
    page.get_by_role("button", name="susan, run 1 failed").click()
    for place in ("#listen-susan", "#trial"):
        assert [each.strip() for each in page.locator(f"{place} .words > *").all_inner_texts()] == [
            "Sent", "can you give 15 mg to susan", "Came back", "can you give 50 mg to susan",
        ]  # fmt: skip
    assert "1550" not in page.text_content("#summary") + page.text_content("#listen")
    assert "were sent and did not come back" in page.inner_text("#listen .key")


def test_each_signal_measure_has_its_baseline_change_limit_and_margin(open_page, pages):
    page, gate = (
        open_page("changed"),
        next(g for g in report_of(pages, "changed")["gates"] if g["name"] == "signal"),
    )
    level = row(page, "#signal", "level_db")
    assert (level["Result"].split()[0], level["Limit"]) == ("moved", "±1.5")
    assert [float(level[title]) for title in ("Baseline", "Now", "Change", "Margin")] == pytest.approx(
        [0, -6, -6, -4.5], abs=0.3
    )
    unfold(page)
    assert page.locator("#signal tbody tr").count() == len(gate["figures"])
    assert row(page, "#signal", "lost_ms")["Margin"] == "2"


def test_the_response_and_the_level_curve_are_drawn_against_the_baselines(open_page):
    def drops(chart):
        before, after = (
            [float(point.split(",")[1]) for point in chart.locator(each).get_attribute("points").split()]
            for each in ("polyline.before", "polyline.after")
        )
        return [now - then for then, now in zip(before, after, strict=True)]  # y runs down the page

    response, level_curve = map(drops, open_page("changed").locator(".chart").all())
    assert (abs(response[2]) < 5, response[-1] > 100) == (True, True)
    assert min(level_curve) > 50
    assert open_page("compared").locator(".chart").count() == 2


def test_a_noise_gate_bends_the_level_curve_and_a_flat_plot_does_not_say_that_all_is_well(open_page, pages):
    curve = report_of(pages, "gated")["signal"]["signal"]["level_curve"]
    assert (curve[0]["now_db"] < -10, curve[-1]["now_db"]) == (True, pytest.approx(0, abs=0.5))
    assert (
        f"{curve[0]['now_db']:+.1f} dB" in open_page("gated").locator(".chart figcaption").last.inner_text()
    )
    flat = open_page("early").locator(".chart figcaption").first  # a change of level leaves the tone alone
    assert "does not show what moved" in flat.inner_text()


def test_a_figure_in_the_signals_table_is_that_of_the_clip_that_it_names(open_page, pages):
    cells, trials = row(open_page("failed"), "#signal", "dropout_ms"), report_of(pages, "failed")["trials"]
    own = [trial["measures"]["dropout_ms"] for trial in trials if trial["fixture"] == cells["In the clip"]]
    assert float(cells["Now"]) in own


def test_the_call_is_boxed_where_it_was_sent_and_where_it_came_back_and_no_mark_hides_it(open_page, pages):
    page, starts_s = open_page("gated"), []
    for figure in page.locator("#listen-call figure").all():
        seconds = float(re.search(r"([\d.]+) s", figure.locator("figcaption").inner_text())[1])
        wave, call = (figure.locator(each).bounding_box() for each in ("svg", ".call"))
        starts_s.append((call["x"] - wave["x"]) * seconds / wave["width"])
        assert call["width"] * seconds / wave["width"] == pytest.approx(CALL_S[1] - CALL_S[0], abs=0.02)
    assert LEAD_S <= starts_s[0] - CALL_S[0] <= LEAD_S + OFFSET_S
    assert starts_s[1] - starts_s[0] == pytest.approx(0.2, abs=0.02)
    marks = [each.bounding_box() for each in figure.locator("mark").all()]
    assert max(mark["y"] + mark["height"] for mark in marks) <= wave["y"]
    assert figure.locator(".marked").inner_text().endswith(", in the call")
    assert open_page("compared").locator("#listen-call .call").count() == 3


def test_slices_have_a_baseline_and_the_other_overall_rate_is_explained(open_page, pages):
    page, report = open_page("failed"), report_of(pages, "failed")
    whole = row(page, ".slices", "all")
    assert (whole["Word error rate, baseline"], whole["Trials passed, baseline"]) == ("0.0%", "100.0%")
    assert whole["Word error rate, now"] == f"{report['metrics']['wer']:.1%}"
    assert not page.locator("#comparison table").is_visible()
    unfold(page)
    by_clip = row(page, "#comparison", re.compile("^all$"))["Word error rate"].split(" → ")[1]
    assert by_clip != whole["Word error rate, now"]
    assert re.findall(r"[\d.]+%", page.inner_text("#two-rates")) == [whole["Word error rate, now"], by_clip]


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 720}, PHONE])
def test_a_pass_says_on_its_first_screen_what_it_does_not_cover(open_page, viewport):
    page = open_page("passed", viewport=viewport)
    for words in (
        "3 of 5 fixtures were not run",
        "no board took part",
        "A small loss can go unseen",
        "1 clip is waived",
    ):
        assert on_first_screen(page, words), words
    assert page.locator("#audits .badge.pass, #audits .badge.clean").count() == 0


def shown_clips(page):
    return page.locator(".clip:visible > b").all_inner_texts()


def test_the_failing_clips_of_a_slice_are_one_click_away(open_page, pages):
    page, trials = open_page("failed"), report_of(pages, "failed")["trials"]
    failing = {trial["fixture"] for trial in trials if trial["outcome"] == "fail"}
    page.get_by_role("link", name=re.compile("failing clips? of everyday")).click()
    assert set(shown_clips(page)) == failing & {"toilet", "light"} != set()
    page.select_option("#group", "non_speech")
    assert (shown_clips(page), "No clip matches" in page.inner_text("#matches")) == ([], True)
    page.select_option("#show", "")
    assert shown_clips(page) == ["hum"]
    page.get_by_role("button", name="Clear").click()
    page.fill("#filter", "DAUGHTER call")
    assert (shown_clips(page), page.inner_text("#matches")) == (["susan"], "Showing 1 of 5 clips.")


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 720}, PHONE])
def test_after_back_the_clips_are_those_that_the_filters_say(open_page, viewport):
    page = open_page("failed", viewport=viewport)
    page.locator("nav").get_by_role("link", name="Clips").click()
    page.select_option("#group", "help")
    page.select_option("#show", "failing")
    open_page("passed", viewport=viewport).go_back()
    page.wait_for_function("() => document.querySelector('.clip[hidden]')")
    assert (page.input_value("#group"), shown_clips(page)) == ("help", ["call"])


def test_search_finds_a_clip_by_any_words_that_the_page_prints_of_it(open_page):
    page = open_page("lost")
    for words in ("fifteen milligrams", "15 mg", "15mg", "give 50 mg", "“Sûsan”"):
        page.fill("#filter", words)
        assert shown_clips(page) == ["susan"], words


def test_one_player_stops_when_another_starts(open_page):
    page = open_page("failed")
    page.get_by_role("button", name="hum, run 2").click()
    paused = page.evaluate(
        """async () => {
            const players = ['#listen audio', '#trial audio'].map(each => document.querySelector(each));
            for (const each of players) await Object.assign(each, {muted: true, loop: true}).play();
            return players.map(each => each.paused);
        }"""
    )
    assert paused == [True, False]


def test_paper_has_the_reasons_and_the_words_of_each_run_that_failed(open_page, pages):
    page = open_page("failed")
    assert page.locator(".reasons:visible").count() == 0
    page.emulate_media(media="print")
    failed = [trial for trial in report_of(pages, "failed")["trials"] if trial["outcome"] == "fail"]
    assert failed
    for trial in failed:
        line = rf"Runs? [\d, ]*\b{trial['run']}\b[\d, ]*: {re.escape('; '.join(trial['reasons']))}"
        assert re.search(f"{line}.*{trial['transcript']}", page.inner_text(f"#clip-{trial['fixture']}"))


def test_a_clips_name_leads_to_its_runs_even_when_a_filter_hides_them(open_page):
    page = open_page("lost")
    page.fill("#filter", "susan")
    page.locator("#listen").get_by_role("link", name="call@room-3", exact=True).click()
    assert page.locator(".clip:target > b").inner_text() == "call@room-3"
    assert 0 < page.locator(".clip:target").bounding_box()["y"] < 720


@pytest.mark.parametrize("name", [*PAGES, "lost"])
def test_every_link_leads_somewhere_and_every_section_is_in_the_navigation(open_page, name):
    page = open_page(name)
    links, ids, navigation, sections = page.evaluate(
        """() => ['a', '[id]', 'nav a', 'section'].map(each => [...document.querySelectorAll(each)].map(
            found => found.hash ? decodeURIComponent(found.hash.slice(1)) : found.id))"""
    )
    assert (set(links) - set(ids), len(ids) - len(set(ids))) == (set(), 0)
    assert navigation == sections


def test_the_waiver_link_leads_to_the_waivers(open_page):
    page = open_page("passed")
    page.get_by_role("link", name="1 clip is waived").click()
    assert "Its speaker mumbles" in page.inner_text(":target")
    assert on_first_screen(page, "Its speaker mumbles")


def test_every_lost_call_can_be_heard_sent_and_returned_in_a_copy_that_is_mailed_alone(open_page, pages):
    page = open_page("mailed")
    page.wait_for_function("() => [...document.querySelectorAll('audio')].every(each => each.duration > 1)")
    for name in (clip["clip"] for clip in report_of(pages, "lost")["clips"] if clip["help_phrase"]):
        players = page.locator(f'[id="listen-{name}"] audio').all()
        assert [each.get_attribute("aria-label") for each in players] == ["Sent", "Came back"]
    assert page.evaluate("() => [...document.images].every(each => each.naturalWidth > 0)")
    page.get_by_role("button", name="call@room-13, run 1").click()
    page.wait_for_function("() => document.querySelector('#trial audio').duration > 1")


def test_a_player_with_no_audio_says_why(open_page, pages, visit, tmp_path):
    beside = open_page("failed")
    beside.get_by_role("button", name="hum, run 2").click()
    beside.wait_for_function("() => document.querySelector('#trial audio').duration > 1")
    alone = visit(shutil.copy(pages / "failed/report.html", tmp_path))
    alone.get_by_role("button", name="hum, run 2").click()
    assert "not beside this copy of the page" in alone.inner_text("#trial .no-audio")

    (tmp_path / "bare.html").write_text(render_html(Report(**report_of(pages, "failed")), []), "utf-8")
    assert "this copy was made without audio" in visit(tmp_path / "bare.html").inner_text("#listen-call")


def test_a_call_that_a_crash_lost_has_what_was_sent_and_says_why_nothing_came_back(plain_suite, visit):
    run("--only", "call", "--runs", 1, "--fault", "crash", code=1)
    page = visit()
    assert page.inner_text("h1") == "FAIL The device crashed, hung or stopped hearing"
    assert page.locator("#listen-call audio").count() == 1
    assert "the device failed in this run" in page.inner_text("#listen-call .no-audio")


def test_marks_lie_on_the_time_axis_where_the_diagnosis_says(open_page, pages):
    page, (finding, *_) = open_page("failed"), report_of(pages, "failed")["findings"]
    figure = page.locator(f"#listen-{finding['clips'][0]} figure").last
    zero, tick = figure.locator(".axis span").all()[:2]
    start, at_tick, at_mark = (
        each.bounding_box()["x"] for each in (zero, tick, figure.locator("mark").first)
    )
    at_s = float(tick.inner_text().removesuffix(" s")) * (at_mark - start) / (at_tick - start)
    assert at_s == pytest.approx(finding["at_s"], abs=0.02)
    assert figure.locator(".marked").inner_text().split(",")[0] == f"marked: {finding['fault']}"
    assert open_page("changed").locator("mark").count() == 0


CUT_OFF = """() => [...document.querySelectorAll('body *')].filter(each => each.checkVisibility()
    && !each.closest('.plot, svg, select') && (each.getBoundingClientRect().right > innerWidth + 0.5
    || (each.clientWidth && each.scrollWidth > each.clientWidth + 1)))
    .map(each => each.outerHTML.slice(0, 80))"""
BROKEN_WORDS = """() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode()) {
        const node = walker.currentNode;
        if (!node.parentElement.checkVisibility() || node.parentElement.closest('code, pre')) continue;
        for (const word of node.data.matchAll(/\\w+/g)) {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map(each => each.top)).size > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""
# By WCAG's formula. With `inkOnly`, as on a printer that leaves backgrounds out.
FAINT = """inkOnly => {
    const parts = colour => colour.match(/[\\d.]+/g).map(Number);
    const light = colour => parts(colour).slice(0, 3).map(v => v / 255)
        .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
        .reduce((sum, v, at) => sum + v * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = each => {
        const colour = getComputedStyle(each).backgroundColor;
        return parts(colour)[3] === 0 ? behind(each.parentElement) : colour;
    };
    return [...document.querySelectorAll('body *')].filter(each => {
        const hasText = [...each.childNodes].some(node => node.nodeType === 3 && node.data.trim());
        if (!hasText || !each.checkVisibility()) return false;
        const style = getComputedStyle(each), ink = each instanceof SVGElement ? style.fill : style.color;
        const ratio = light(ink) / light(inkOnly ? 'rgb(255, 255, 255)' : behind(each));
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map(each => each.outerHTML.slice(0, 80));
}"""


@pytest.mark.parametrize("name", PAGES)
def test_on_a_phone_nothing_is_cut_off_or_broken_in_mid_word(open_page, name):
    unfold(page := open_page(name, viewport=PHONE))
    assert (page.evaluate(CUT_OFF), page.evaluate(BROKEN_WORDS)) == ([], [])


@pytest.mark.parametrize("name", PAGES)
def test_on_a4_nothing_is_cut_off_folded_or_pale(open_page, name):
    page = open_page(name, viewport=A4_TEXT)
    page.emulate_media(color_scheme="dark")
    folded = page.locator("details:not([open])").count()
    page.evaluate(
        "() => addEventListener('beforeprint', () => window.left = "
        "document.querySelectorAll('details:not([open])').length)"
    )
    assert page.pdf(format="A4").startswith(b"%PDF")
    assert (page.evaluate("window.left"), page.locator("details:not([open])").count()) == (0, folded)
    page.emulate_media(media="print")
    unfold(page)
    assert (page.evaluate(CUT_OFF), page.evaluate(BROKEN_WORDS), page.evaluate(FAINT, True)) == ([], [], [])


@pytest.mark.parametrize("name", ["passed", "failed", "unmeasured", "compared"])
def test_there_is_a_dark_scheme_and_both_can_be_read(open_page, name):
    unfold(page := open_page(name))
    papers = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(FAINT, False) == []
        papers.append(
            int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])
        )
    assert (papers[0] > 200, papers[1] < 50) == (True, True)


def test_the_keyboard_reaches_the_filter_at_once_and_each_run_by_its_name(open_page):
    page = open_page("failed")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.type("floor")
    assert shown_clips(page) == ["call"]
    for key in ("Tab", "Tab", "Tab", "Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.locator(":focus").get_attribute("aria-label") == "call, run 2 failed"
    assert page.inner_text("#trial b").startswith("call, run 2 failed: missed the help phrase")


def test_a_page_that_could_not_measure_claims_nothing(open_page):
    page = open_page("unmeasured")
    assert "There is no result for 12 of 12 trials: 12 were never played." in page.inner_text("#summary")
    assert page.locator("#summary code", has_text="rig run --resume").count()
    said = page.inner_text("#summary") + page.inner_text("#clips")
    assert not re.search(r"`|can see|\b0 of |0/|because it was", said)
    assert page.locator("#slices, #gates, #listen, #trend, #audits, .badge.pass, button.fail").count() == 0


def test_a_page_with_trials_missing_shows_no_gate_as_passed(open_page):
    page = open_page("partial")
    assert set(page.locator("#gates .badge").all_inner_texts()) == {"pass so far", "unmeasured"}
    assert page.inner_text("#slices h2") == "Slices"


def test_a_run_that_stopped_early_gives_one_line_to_the_gates_that_had_not_decided(open_page):
    gates = open_page("early").inner_text("#gates")
    assert (gates.count("had not decided"), "before it could decide" in gates) == (1, False)
