// A sentence's arcs to earlier ones: the words to highlight, and the panel with the facts behind them.

const MOST_LINKS = 5;
const ARC_TITLES = { entity: "Takes up a noun of", pronoun: "Refers back to", knowledge: "Linked by facts to" };

function factLine([subject, predicate, object, source]) {
  return el("li", {},
    el("bdi", {}, subject), " ", el("i", {}, predicate ?? "is related to"), " ", el("bdi", {}, object),
    source && [" ", el("span", { class: "source" }, source)]);
}

function arcDetails(arc, sentence) {
  const title = el("h3", { class: arc.kind }, `${ARC_TITLES[arc.kind]} sentence ${arc.from + 1}`);
  const chips = (words) => [title, el("p", { class: `chips ${arc.kind}` }, [...new Set(words)].map((word) => el("bdi", {}, word)))];
  if (arc.kind === "entity") return chips(arc.entities);
  if (arc.kind === "pronoun") {
    return chips(arc.pairs.map(({ spans, name }) => `${Array.from(sentence.text).slice(...spans[1]).join("")} → ${name}`));
  }
  const more = arc.links.length - MOST_LINKS;
  return [
    title,
    arc.links.slice(0, MOST_LINKS).map(({ phrases, via, facts }) => [
      el("p", { class: "pair" }, el("bdi", {}, phrases[0]), " ↔ ", el("bdi", {}, phrases[1]),
        via && el("span", { class: "quiet" }, " by way of ", el("bdi", {}, via))),
      el("ul", {}, facts.map(factLine)),
    ]),
    more > 0 && el("p", { class: "quiet" }, `And ${plural(more, "more pair")}.`),
  ];
}

// The spans of a sentence that an arc is about. `side` is 0 for its earlier sentence and 1 for its later.
function arcSpans(arc, sentence, side) {
  if (arc.kind === "pronoun") return arc.pairs.map(({ spans }) => ({ start: spans[side][0], end: spans[side][1], kind: arc.kind }));
  const found = arc.kind === "entity"
    ? sentence.nouns.filter(([entity]) => arc.entities.includes(entity))
    : sentence.phrases.filter(([key]) => arc.links.some((link) => link.keys[side] === key));
  return found.map(([, start, end]) => ({ start, end, kind: arc.kind }));
}

function highlighted({ text, doubted }, spans = []) {
  // Offsets count code points, which JavaScript's string indices do not.
  const characters = Array.from(text);
  const kinds = characters.map(() => null);
  // A shared noun shows inside the linked phrase that holds it.
  for (const layer of ["knowledge", "pronoun", "entity"]) {
    for (const { start, end, kind } of spans) if (kind === layer) kinds.fill(kind, start, end);
  }
  for (const [start, end] of doubted) kinds.fill("doubted", start, end);
  const nodes = [];
  for (let start = 0, end = 1; start < kinds.length; end++) {
    if (end < kinds.length && kinds[end] === kinds[start]) continue;
    const run = characters.slice(start, end).join("");
    nodes.push(kinds[start] ? el("mark", { class: kinds[start] }, run) : run);
    start = end;
  }
  return nodes;
}

// For each sentence, its arcs from earlier ones.
function incoming(doc) {
  const found = doc.sentences.map(() => []);
  for (const arc of doc.arcs) found[arc.to].push(arc);
  return found;
}

function arcPanel(doc, i, arcs) {
  const { strength } = doc.sentences[i];
  return [
    el("h2", {}, `Sentence ${i + 1}`, strength !== null && el("small", {}, `strength ${strength.toFixed(2)}`)),
    arcs.length ? arcs.map((arc) => arcDetails(arc, doc.sentences[i]))
      : el("p", { class: "quiet" }, i ? "No noun, pronoun or known fact ties it to an earlier sentence." : "It opens the text."),
  ];
}
