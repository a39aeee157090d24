// What a writer reads first: the verdict in words, and the weakest places.

const FIRST_PLACES = 5;
const VERDICT_WORDS = { sound: "it hangs together", uneven: "it follows poorly in places", broken: "it is hard to follow" };
const FAULT_NAMES = {
  stray: "Off the subject", gap: "A step is missing", order: "Out of order", repeat: "Repeated", garbled: "Garbled",
  reference: "Unclear reference", opening: "Abrupt opening", contradiction: "Contradiction", truncated: "Cut off",
  name: "Doubtful name",
};

function heading(above, title, summary, value, caption, verdict) {
  return el("header", { class: verdict ?? "" },
    el("div", {},
      above && el("p", { class: "above" }, above),
      el("h1", { tabindex: -1 }, title),
      el("p", { class: "summary" }, summary)),
    value !== null && el("p", { class: "score" }, el("b", {}, value.toFixed(2)), el("span", {}, caption)));
}

function verdictOf(doc, above) {
  const weak = weakCount(doc), { verdict } = doc;
  let title = weak ? plural(weak, "weak place") : "No weak place";
  if (verdict) title = [el("b", {}, `${verdict[0].toUpperCase()}${verdict.slice(1)}:`), ` ${VERDICT_WORDS[verdict]}`];
  else if (doc.reason) title = doc.score === null ? "Not scored" : "No verdict";
  const summary = [doc.summary ?? doc.reason, !verdict && !doc.reason && el("span", { class: "quiet" },
    " This method gives no verdict, so its score only compares one text with another.")];
  const caption = (doc.sentences[0]?.strength ?? null) === null ? `by ${doc.method}` : "out of 1";
  return heading(above, title, summary, doc.score, caption, verdict);
}

function where({ line, page }, i) {
  return [`sentence ${i + 1}`, page && `page ${page}`, line && `line ${line}`].filter(Boolean).join(", ");
}

const tag = (sentence, i) =>
  el("span", { class: "tag" }, el("b", {}, FAULT_NAMES[sentence.fault] ?? "Weak"), " ", el("span", {}, where(sentence, i)));
const causeNote = ({ cause }) => `It follows poorly only because of sentence ${cause + 1}.`;

// Worst first. A click calls `go`, since in a notebook's frame an address would lead out of the report.
function weakPlaces(doc, go, href, first = FIRST_PLACES) {
  const weak = [...doc.sentences.entries()].filter(([, sentence]) => sentence.note)
    .sort(([, a], [, b]) => a.strength - b.strength);
  const items = weak.map(([i, sentence], rank) => el("li", rank < first ? {} : { hidden: "" },
    el("a", {
      href: href?.(i) ?? "#",
      "data-sentence": i,
      onclick(event) {
        event.preventDefault();
        go(i);
      },
    }, el("span", { class: "why" }, tag(sentence, i)), el("span", { class: "quote" }, sentence.text),
    el("span", { class: "why" }, sentence.note))));
  const more = weak.length > first && el("button", {
    class: "more",
    onclick() {
      for (const item of items) item.hidden = false;
      items[first].firstChild.focus();
      more.remove();
    },
  }, `Show all ${weak.length.toLocaleString("en")}`);
  return weak.length > 0 && el("section", { class: "places" }, el("h2", {}, "Where to look first"), el("ol", {}, items), more);
}
