// One document: the overview, the text with its arcs, and the entity grid.

const ROLES = { 3: ["S", "subject"], 2: ["O", "object"], 1: ["X", "other"] };
const GRID_ENTITIES = 24;
const GRID_SENTENCES = 400;
// Shorter texts are taken in at a glance; longer ones share each bar among several sentences.
const OVERVIEW_FROM = 16, OVERVIEW_BARS = 150;

// Each sentence's mark: the model's strength, or else the weight of its edges from earlier sentences.
function marks(doc) {
  const top = Math.log1p(largest(doc.sentences.map((sentence) => sentence.weight))) || 1;
  return doc.sentences.map(({ strength, weight }, i) => {
    if (strength !== null) return { share: strength, label: strength.toFixed(2), name: "strength" };
    return { share: Math.log1p(weight) / top, label: i ? weight.toFixed(1) : "", name: "edge weight" };
  });
}

function sentenceRow(sentence, i, mark) {
  return el("li", { class: sentence.note ? "sentence weak" : "sentence", tabindex: -1 },
    el("span", { class: "index" }, i),
    el("p", { class: "text" }, sentence.text),
    mark.label && el("span", { class: "strength", title: mark.name },
      el("span", { class: "meter" }, el("span", { style: { width: percent(mark.share) } })), mark.label),
    sentence.note && el("p", { class: "note" }, sentence.fault && el("b", {}, `${sentence.fault}: `), sentence.note));
}

function overview(doc, shares, go) {
  const step = Math.ceil(shares.length / OVERVIEW_BARS), bars = [];
  for (let start = 0; start < shares.length; start += step) {
    const group = shares.slice(start, start + step);
    const i = start + group.indexOf(Math.min(...group));
    bars.push(el("span", { class: doc.sentences[i].note ? "weak" : "", title: `Sentence ${i}`, onclick: () => go(i) },
      el("span", { style: { height: percent(Math.max(shares[i], 0.08)) } })));
  }
  return el("div", { class: "overview", "aria-hidden": true },
    el("div", { class: "bars" }, bars),
    el("p", { class: "axis" }, el("span", {}, "sentence 0"), el("span", {}, shares.length - 1)));
}

function key(doc, name, go) {
  const weak = doc.sentences.flatMap((sentence, i) => (sentence.note ? [i] : []));
  const line = (kind, text) => el("li", {}, el("span", { class: `swatch ${kind}` }), text);
  const bar = name === "strength" ? "How soundly it follows, from 0 to 1" : "Weight of its edges to earlier ones";
  return el("div", { class: "key" },
    el("ul", {},
      line("entity", "A noun that is taken up again"),
      doc.arcs.some((arc) => arc.kind === "knowledge") && line("knowledge", "Phrases linked by a known fact"),
      line("bar", bar)),
    el("p", { class: "quiet" }, "Point at an arc or a sentence, or Tab to the arcs and use the arrow keys."),
    doc.sentences.length > LONG && el("p", { class: "quiet" }, "Long arcs show when you point at their sentence."),
    weak.length > 0 && el("p", { class: "jumps" }, "Weak:",
      weak.map((i) => el("button", { onclick: () => go(i), "aria-label": `Go to sentence ${i}` }, i))));
}

function grid(doc) {
  const sentences = doc.sentences.slice(0, GRID_SENTENCES), roles = new Map();
  sentences.forEach((sentence, i) => {
    for (const [entity, , , role] of sentence.nouns) {
      if (!roles.has(entity)) roles.set(entity, new Map());
      roles.get(entity).set(i, Math.max(role, roles.get(entity).get(i) ?? 0));
    }
  });
  const repeated = [...roles].filter(([, own]) => own.size > 1);
  const commonest = new Set([...repeated].sort((a, b) => b[1].size - a[1].size).slice(0, GRID_ENTITIES));
  const scope = sentences.length < doc.sentences.length ? `, in the first ${GRID_SENTENCES} sentences` : "";
  const which = repeated.length > GRID_ENTITIES ? `The ${GRID_ENTITIES} commonest nouns` : "Nouns that recur";
  const cell = (role) => (role ? el("td", { class: ROLES[role][1] }, ROLES[role][0]) : el("td"));
  return el("section", { class: "grid" },
    el("h2", {}, "Entity grid"),
    el("p", { class: "quiet" },
      repeated.length ? `${which}${scope}: S as subject, O as object, X otherwise.` : `No noun recurs${scope}.`),
    repeated.length > 0 && el("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Entity grid" },
      el("table", { style: { maxWidth: `${100 + 80 * sentences.length}px` } },
        el("thead", {}, el("tr", {}, el("td"),
          sentences.map((sentence, i) => el("th", { scope: "col", class: sentence.note ? "weak" : "" }, i)))),
        el("tbody", {}, repeated.filter((entry) => commonest.has(entry)).map(([entity, own]) =>
          el("tr", {}, el("th", { scope: "row" }, entity), sentences.map((_, i) => cell(own.get(i)))))))));
}

function documentView(doc, back) {
  const view = el("article", {},
    heading(back ?? "Coherence report", doc.id, doc.summary ?? doc.reason, doc.score,
      doc.verdict ?? `by ${doc.method}`));
  if (doc.score === null) return filled(view, {}, [signatures([doc])]);

  const own = marks(doc);
  const rows = doc.sentences.map((sentence, i) => sentenceRow(sentence, i, own[i]));
  const panel = el("div", { class: "details", "aria-live": "polite", tabindex: -1 });
  const arcs = new Arcs(doc, rows, panel);
  rows.forEach((row, i) => {
    const incoming = () => doc.arcs.filter((arc) => arc.to === i);
    const lead = () => !incoming().length && el("p", { class: "quiet" }, `Sentence ${i} has no edge to an earlier one.`);
    filled(row, {
      onpointerenter: (event) => event.pointerType === "mouse" && !arcs.pinned && arcs.show(incoming(), lead()),
      onpointerleave: () => arcs.pinned || arcs.show(null),
      onfocus: () => arcs.pin(incoming(), lead()),
      onblur: (event) => panel.contains(event.relatedTarget) || arcs.pin(null),
    }, []);
  });
  panel.addEventListener("blur", () => arcs.pin(null));
  const go = (i) => {
    rows[i].focus({ preventScroll: true });
    rows[i].scrollIntoView({ block: "center" });
  };
  const linked = doc.arcs.some((arc) => arc.kind === "knowledge");
  const text = el("div", { class: linked ? "reading linked" : "reading" }, arcs.layer, el("ol", {}, rows));
  new ResizeObserver(() => text.isConnected && arcs.place()).observe(text);
  return filled(view, { onkeydown: (event) => event.key === "Escape" && arcs.pin(null) }, [
    rows.length >= OVERVIEW_FROM && overview(doc, own.map((mark) => mark.share), go),
    el("div", { class: "columns" }, text, el("aside", {}, el("div", {}, key(doc, own[0].name, go), panel))),
    grid(doc),
    signatures([doc]),
  ]);
}
