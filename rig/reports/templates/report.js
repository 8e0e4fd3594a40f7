// Everything from a run enters the page through textContent, so none of it can be markup.
const facts = JSON.parse(document.getElementById("facts").textContent);
const grid = document.getElementById("grid");

function add(parent, tag, text, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text }, properties));
}

grid.addEventListener("click", ({ target }) => {
  if (target.tagName !== "BUTTON") return;
  const row = target.closest(".clip");
  const run = [...target.parentNode.children].indexOf(target);
  const [outcome, capture, reasons, transcript, diff, log, scores] = facts[row.dataset.clip][run];
  document.getElementById("trial")?.remove();
  grid.querySelector("[aria-pressed]")?.removeAttribute("aria-pressed");
  target.setAttribute("aria-pressed", "true");
  const panel = add(row, "div", "", { id: "trial" });
  add(panel, "b", `Run ${run + 1}: ${outcome}${reasons && ": "}${reasons}`);
  if (capture) add(panel, "p", `Heard: ${transcript || "(nothing)"}`);
  const words = add(panel, "p", "", { className: "diff" });
  for (const part of diff.split(/(\[-.*?-\]|\{\+.*?\+\})/)) {
    const tag = { "[-": "del", "{+": "ins" }[part.slice(0, 2)];
    add(words, tag || "span", tag ? part.slice(2, -2) : part);
  }
  const sureness = add(panel, "p", "", { className: "scores" });
  for (const [word, score] of scores) {
    add(add(sureness, "span", word, { className: score < 0.5 ? "doubtful" : "" }), "small", score.toFixed(2));
  }
  if (capture) add(panel, "audio", "", { controls: true, src: capture });
  if (log) add(panel, "pre", log);
});

document.getElementById("filter").addEventListener("input", ({ target }) => {
  const wanted = target.value.toLowerCase();
  for (const row of grid.children) {
    row.hidden = !`${row.dataset.slice} ${row.textContent}`.toLowerCase().includes(wanted);
  }
});
