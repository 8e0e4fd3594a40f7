// Paper has no way to unfold a list, so all are open while the page is printed.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  for (const each of folded) each.open = true;
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)), { once: true });
});

// On a phone, each section after the summary is folded under its heading, so that the page is short.
addEventListener("DOMContentLoaded", () => {
  if (!matchMedia("screen and (max-width: 860px)").matches) return;
  for (const heading of document.querySelectorAll("section:not(#summary) > h2")) {
    const [section, fold] = [heading.parentNode, Object.assign(document.createElement("details"), { className: "fold" })];
    fold.append(...section.childNodes);
    fold.prepend(document.createElement("summary"));
    fold.firstChild.append(heading);
    section.append(fold);
  }
  unfoldTo(location.hash)?.scrollIntoView();
});

// Not every browser opens the lists around a link's target.
function unfoldTo(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (let each = target?.querySelector(":scope > .fold") ?? target; each; each = each.parentElement) {
    if (each.tagName === "DETAILS") each.open = true;
  }
  return target;
}
addEventListener("click", ({ target }) => unfoldTo(target.closest("a")?.hash ?? ""));

// Media events do not bubble, so they are caught on their way down.
addEventListener("play", ({ target }) => {
  for (const each of document.querySelectorAll("audio")) if (each !== target) each.pause();
}, true);

addEventListener("error", ({ target }) => {
  if (target.tagName !== "AUDIO") return;
  const why = target.dataset.whyNone || "this browser cannot play it";
  target.replaceWith(Object.assign(document.createElement("p"), { className: "no-audio", textContent: `No audio: ${why}.` }));
}, true);
