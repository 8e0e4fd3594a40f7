// Everything from a run enters the page through textContent, so none of it can be markup.
const byId = (id) => document.getElementById(id);
const facts = JSON.parse(byId("facts").textContent);
const [grid, filters, search, group, show] = ["grid", "filters", "filter", "group", "show"].map(byId);

function add(parent, tag, text, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }, properties));
}

function addWords(panel, [sent, back]) {
  const list = add(panel, "dl", "", { className: "words" });
  for (const [title, stretches, tag] of [["Sent", sent, "del"], ["Came back", back, "ins"]]) {
    add(list, "dt", title);
    const words = add(list, "dd", "");
    for (const [part, differs] of stretches) add(words, differs ? tag : "span", part).after(" ");
    if (!stretches.length) add(words, "i", "no words");
  }
}

function addAudio(panel, clip, run, capture) {
  const whyNone = capture === false ? "it is restricted" : "nothing came back in this run";
  if (!capture) return add(panel, "p", `No audio: ${whyNone}.`, { className: "no-audio" });
  const example = byId(`listen-${clip}`);
  const inPage = example?.dataset.run === `${run}` && example.querySelector("audio[aria-label='Came back']");
  const audio = add(panel, "audio", "", { controls: true, ariaLabel: "Came back", src: inPage ? inPage.src : capture });
  if (inPage) return;
  audio.dataset.whyNone = `it is in the file ${capture} of the run's directory, which is not beside this copy of the page`;
  if (example?.querySelector("audio")) audio.dataset.whyNone += `. Run ${example.dataset.run} is under Listen`;
}

grid.addEventListener("click", ({ target }) => {
  if (target.tagName !== "BUTTON") return;
  const wasOpen = target.ariaExpanded === "true";
  byId("trial")?.remove();
  grid.querySelector("[aria-expanded]")?.removeAttribute("aria-expanded");
  if (wasOpen) return;
  target.ariaExpanded = "true";
  const row = target.closest(".clip");
  const [clip, at] = [row.id.slice("clip-".length), [...target.parentNode.children].indexOf(target)];
  const [capture, reasons, transcript, sides, scores, log, run] = facts[clip][at];
  const panel = add(row, "div", "", { id: "trial" });
  add(panel, "b", `${target.ariaLabel}${reasons && ": "}${reasons}`);
  if (transcript !== null) add(panel, "p", `The recogniser wrote: ${transcript || "(nothing)"}`);
  if (sides) addWords(panel, sides);
  if (scores.length) add(panel, "p", "How sure it was of each right word:", { className: "why" });
  const sureness = add(panel, "p", "", { className: "scores" });
  for (const [word, score] of scores) {
    add(add(sureness, "span", word, { className: score < 0.5 ? "doubtful" : "" }), "small", score.toFixed(2));
  }
  addAudio(panel, clip, run, capture);
  if (log) add(panel, "pre", log);
});

// Tab stops once in each clip, and the arrows move among its runs.
grid.addEventListener("keydown", ({ target, key }) => {
  const next = { ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling }[key];
  if (target.tagName === "BUTTON" && next) next.focus();
});

// So that "15mg" finds "15 mg", and neither an accent nor a phone's curly apostrophe hides a word.
const plain = (text) => text.normalize("NFKD").toLowerCase()
  .replace(/[\u0300-\u036f"'‘’“”,?!]/g, "").replace(/(\d)(\p{L})/gu, "$1 $2");

// A clip is found by all that the page prints about it, in whichever section.
const printed = new Map();
for (const link of document.querySelectorAll(":is(li, .example) .clip-name")) {
  const parts = link.closest("li, .example").querySelectorAll("h3, dd");
  const said = [link.closest("li")?.textContent, ...[...parts].map((each) => each.textContent)];
  printed.set(link.textContent, `${printed.get(link.textContent) ?? ""} ${said.join(" ")}`);
}
const rows = [...grid.children].map((row) => {
  const clip = row.id.slice("clip-".length);
  const ofRuns = facts[clip].map(([, reasons, transcript, sides]) => [reasons, transcript, sides]).flat(4);
  const said = [row.dataset.groups, row.dataset.words, row.textContent, printed.get(clip), ...ofRuns];
  const words = plain(said.filter((each) => typeof each === "string").join(" "));
  return { row, words, groups: JSON.parse(row.dataset.groups), kinds: row.dataset.kinds.split(" ") };
});

function applyFilters() {
  const wanted = plain(search.value).split(/\s+/);
  for (const { row, groups, kinds, words } of rows) {
    const chosen = (!group.value || groups.includes(group.value)) && (!show.value || kinds.includes(show.value));
    row.hidden = !(chosen && wanted.every((word) => words.includes(word)));
  }
  const shown = rows.filter(({ row }) => !row.hidden).length;
  const all = `${rows.length} clip${rows.length === 1 ? "" : "s"}`;
  byId("matches").textContent = shown ? `Showing ${shown} of ${all}.` : `No clip matches. Clear shows all ${all}.`;
}

function setFilters(chosenGroup = "", chosenKind = "") {
  [search.value, group.value, show.value] = ["", chosenGroup, chosenKind];
  applyFilters();
}

filters.addEventListener("input", applyFilters);
filters.addEventListener("reset", () => setFilters());
filters.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a");
  if (link?.dataset.group !== undefined) setFilters(link.dataset.group, link.dataset.show);
  else if (link?.matches(".clip-name") && byId(`clip-${link.textContent}`)?.hidden) setFilters();
});
// After Back, a browser fills the form in again without an event, and may do so as late as just after this one.
addEventListener("pageshow", () => setTimeout(applyFilters));
applyFilters();
