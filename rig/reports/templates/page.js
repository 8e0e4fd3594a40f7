// Paper has no way to unfold a list, so all are open while the page is printed.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  for (const each of folded) each.open = true;
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)), { once: true });
});

// A media error does not bubble, so it is caught on its way down.
addEventListener("error", ({ target }) => {
  if (target.tagName !== "AUDIO") return;
  const why = target.dataset.whyNone || "this browser cannot play it";
  target.replaceWith(Object.assign(document.createElement("p"), { className: "no-audio", textContent: `No audio: ${why}.` }));
}, true);
