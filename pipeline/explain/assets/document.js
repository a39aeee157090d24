// One document: the overview, the text with its arcs, and the entity grid.

const ROLES = { 3: ["S", "subject"], 2: ["O", "object"], 1: ["X", "other"] };
const GRID_ENTITIES = 24;
const GRID_SENTENCES = 400;
// Shorter texts are taken in at a glance; longer ones share each bar among several sentences.
const OVERVIEW_FROM = 16, OVERVIEW_BARS = 150;

// In a long text, arcs that span more than NEAR sentences show only when lit.
const LONG = 20, NEAR = 8;
// Browsers limit the rows of a grid, and it is the grid that holds the arcs to their sentences.
const MOST_ROWS = 4000;
// A pointer on its way to the panel crosses other things. Only one that rests chooses.
const REST_MS = 140;
const NARROW = matchMedia("(max-width: 900px)");

// Each sentence's bar: the model's strength, or else the weight of its edges from earlier sentences.
function meters(doc) {
  const top = Math.log1p(largest(doc.sentences.map((sentence) => sentence.weight))) || 1;
  return doc.sentences.map(({ strength, weight }, i) => {
    if (strength !== null) return { share: strength, label: strength.toFixed(2), name: "strength" };
    return { share: Math.log1p(weight) / top, label: i ? weight.toFixed(1) : "", name: "edge weight" };
  });
}

function sentenceRow(sentence, i, meter) {
  return el("div", { class: sentence.note ? "sentence weak" : "sentence", role: "group", tabindex: i ? -1 : 0 },
    el("span", { class: "index" }, i + 1),
    el("p", { class: "text" }, highlighted(sentence)),
    meter.label && el("span", { class: "strength", title: meter.name },
      el("span", { class: "meter" }, el("span", { style: { width: percent(meter.share) } })), meter.label),
    sentence.note && el("p", { class: "note" }, tag(sentence, i), " ", sentence.note),
    sentence.cause !== null && el("p", { class: "note quiet" }, causeNote(sentence)));
}

// The text with its arcs. An arc is a border that spans rows of the grid, so it follows any layout, print too.
class TextView {
  constructor(doc, bars, beside, onchoose) {
    Object.assign(this, { doc, beside, onchoose, back: incoming(doc), lit: [], pinned: null, only: -1, stop: 0 });
    this.rows = doc.sentences.map((sentence, i) => fill(sentenceRow(sentence, i, bars[i]), {
      onfocus: () => this.pin(i),
      onkeydown: (event) => event.target === event.currentTarget && this.key(event, i),
      onpointermove: (event) => this.rest(event, i, this.back[i]),
    }, []));
    this.panel = el("div", { class: "details", role: "region", "aria-label": "Ties", "aria-live": "polite" });
    const [parts, lines] = this.layOut();
    const drawn = lines.at(-1) < MOST_ROWS ? doc.arcs : [];
    this.arcs = new Map(drawn.map((arc) => [arc, this.arc(arc, lines)]));
    // Short arcs go on top, where they can be pointed at.
    const longestFirst = [...drawn].sort((a, b) => b.to - b.from - (a.to - a.from));
    const linked = drawn.some((arc) => arc.kind === "knowledge");
    this.node = el("div", {
      class: `reading${linked ? " linked" : ""}${drawn.length ? " arched" : ""}`,
      onpointerleave: () => clearTimeout(this.timer),
    }, parts, longestFirst.map((arc) => this.arcs.get(arc)));
  }

  // The rows of the grid, and the line at which each sentence's begins.
  layOut() {
    const parts = [], lines = [], headings = [...this.doc.headings];
    const addHeadings = (before) => {
      while (headings[0]?.[0] === before) {
        const [, level, text] = headings.shift();
        parts.push(el(`h${Math.min(level + 1, 6)}`, { class: "heading" }, text));
      }
    };
    this.doc.sentences.forEach(({ paragraph }, i, all) => {
      if (i && paragraph !== all[i - 1].paragraph && headings[0]?.[0] !== i) parts.push(el("hr"));
      addHeadings(i);
      lines.push(parts.push(this.rows[i]));
    });
    addHeadings(this.rows.length);
    parts.forEach((part, k) => part.style.setProperty("grid-row", k + 1));
    return [parts, lines];
  }

  arc(arc, lines) {
    const span = arc.to - arc.from, far = this.rows.length > LONG && span > NEAR;
    // A noun and a pronoun may tie the same two sentences.
    const reach = (arc.kind === "pronoun" ? 0.6 : 1) * span / (span + 2.2);
    return el("div", {
      class: `arc ${arc.kind}${far ? " far" : ""}`,
      "aria-hidden": true,
      style: { "grid-row": `${lines[arc.from]} / ${lines[arc.to]}`, width: percent(reach) },
      onpointermove: (event) => this.rest(event, arc.to, [arc]),
      onclick: () => {
        this.rows[arc.to].focus({ preventScroll: true });
        this.pin(arc.to, this.back[arc.to].indexOf(arc));
      },
    });
  }

  rest(event, i, arcs) {
    clearTimeout(this.timer);
    if (event.pointerType !== "mouse" || NARROW.matches) return;
    this.timer = setTimeout(() => this.pinned === null && this.show(i, arcs), REST_MS);
  }

  key(event, i) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const last = this.rows.length - 1, choices = this.back[i].length + 1;
    const to = { ArrowDown: Math.min(i + 1, last), ArrowUp: Math.max(i - 1, 0), Home: 0, End: last }[event.key];
    const step = { ArrowRight: 1, ArrowLeft: choices - 1 }[event.key];
    if (to !== undefined) this.go(to, "nearest");
    else if (step !== undefined) this.pin(i, ((this.only + 1 + step) % choices) - 1);
    else return;
    event.preventDefault();
  }

  go(i, block = "center") {
    this.rows[i].focus({ preventScroll: true });
    this.pin(i);
    this.rows[i].scrollIntoView({ block });
  }

  // Keeps a sentence's arcs lit, or `only` one of them, whatever the pointer does.
  pin(i, only = -1) {
    // One stop for the whole text, or a long one would trap the Tab key.
    this.rows[this.stop].tabIndex = -1;
    this.rows[i].tabIndex = 0;
    this.rows[this.pinned]?.classList.remove("chosen");
    this.rows[i].classList.add("chosen");
    Object.assign(this, { pinned: i, stop: i, only });
    this.show(i, only < 0 ? this.back[i] : [this.back[i][only]]);
    this.onchoose?.(i);
  }

  clear() {
    this.rows[this.pinned]?.classList.remove("chosen");
    this.pinned = null;
    this.light([]);
    this.panel.remove();
    this.onchoose?.(null);
  }

  show(i, arcs) {
    const top = this.rows[i].getBoundingClientRect().top;
    this.light(arcs);
    this.panel.replaceChildren(el("div", {}, arcPanel(this.doc, i, arcs)));
    // With no room beside the text, the panel opens under its sentence, which stays where the finger found it.
    (NARROW.matches ? this.rows[i] : this.beside).append(this.panel);
    if (NARROW.matches) scrollBy(0, this.rows[i].getBoundingClientRect().top - top);
  }

  light(arcs) {
    const spans = new Map(this.lit.flatMap((arc) => [[arc.from, []], [arc.to, []]]));
    for (const arc of this.lit) this.arcs.get(arc)?.classList.remove("lit");
    this.lit = arcs;
    for (const arc of arcs) {
      this.arcs.get(arc)?.classList.add("lit");
      [arc.from, arc.to].forEach((i, side) =>
        spans.set(i, [...(spans.get(i) ?? []), ...arcSpans(arc, this.doc.sentences[i], side)]));
    }
    for (const [i, found] of spans) {
      this.rows[i].querySelector(".text").replaceChildren(...highlighted(this.doc.sentences[i], found));
    }
    this.node.classList.toggle("choosing", arcs.length > 0);
  }
}

function overview(doc, shares, go) {
  const step = Math.ceil(shares.length / OVERVIEW_BARS), bars = [];
  for (let start = 0; start < shares.length; start += step) {
    const group = shares.slice(start, start + step);
    const weak = doc.sentences.slice(start, start + step).findIndex((sentence) => sentence.note);
    const i = start + (weak < 0 ? group.indexOf(Math.min(...group)) : weak);
    bars.push(el("span", { class: weak < 0 ? "" : "weak", title: `Sentence ${i + 1}`, onclick: () => go(i) },
      el("span", { style: { height: percent(Math.max(shares[i], 0.08)) } })));
  }
  return el("div", { class: "overview", "aria-hidden": true },
    el("div", { class: "bars" }, bars),
    el("p", { class: "axis" }, el("span", {}, "sentence 1"), el("span", {}, shares.length)));
}

function key(doc, name) {
  const line = (kind, text) => el("li", {}, el("span", { class: `swatch ${kind}` }), text);
  const bar = name === "strength" ? "How soundly it follows, from 0 to 1" : "Weight of its edges to earlier ones";
  return el("div", { class: "key" },
    el("ul", {},
      line("entity", "A noun that is taken up again"),
      doc.arcs.some((arc) => arc.kind === "pronoun") && line("pronoun", "A pronoun, and what it stands for"),
      doc.arcs.some((arc) => arc.kind === "knowledge") && line("knowledge", "Phrases linked by a known fact"),
      line("bar", bar),
      weakCount(doc) > 0 && line("flag", "A weak place")),
    el("p", { class: "quiet hint" }, "Choose a sentence to see what ties it in.",
      el("span", {}, " ↑\u00a0↓ move through the text, ←\u00a0→ through its arcs.")));
}

function grid(doc) {
  const sentences = doc.sentences.slice(0, GRID_SENTENCES), roles = new Map();
  sentences.forEach((sentence, i) => {
    for (const [entity, , , role] of sentence.nouns) {
      if (!roles.has(entity)) roles.set(entity, new Map());
      roles.get(entity).set(i, Math.max(role, roles.get(entity).get(i) ?? 0));
    }
  });
  const repeated = [...roles].filter(([, cells]) => cells.size > 1);
  const commonest = new Set([...repeated].sort((a, b) => b[1].size - a[1].size).slice(0, GRID_ENTITIES));
  const scope = sentences.length < doc.sentences.length ? `, in the first ${GRID_SENTENCES} sentences` : "";
  const which = repeated.length > GRID_ENTITIES ? `The ${GRID_ENTITIES} commonest nouns` : "Nouns that recur";
  const cell = (role) => (role ? el("td", { class: ROLES[role][1] }, ROLES[role][0]) : el("td"));
  return el("section", { class: sentences.length > LONG ? "grid wide" : "grid" },
    el("h2", {}, "Entity grid"),
    el("p", { class: "quiet" },
      repeated.length ? `${which}${scope}: S as subject, O as object, X otherwise.` : `No noun recurs${scope}.`),
    repeated.length > 0 && el("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": "Entity grid" },
      el("table", { style: { "max-width": `${100 + 80 * sentences.length}px` } },
        el("thead", {}, el("tr", {}, el("td"),
          sentences.map((sentence, i) => el("th", { scope: "col", class: sentence.note ? "weak" : "" }, i + 1)))),
        el("tbody", {}, repeated.filter((entry) => commonest.has(entry)).map(([entity, cells]) =>
          el("tr", {}, el("th", { scope: "row" }, entity), sentences.map((_, i) => cell(cells.get(i)))))))));
}

// `href` gives a sentence's address, and `onchoose` is told which one is chosen. The view has `go`, to choose one.
function documentView(doc, { above, href, onchoose }) {
  const view = el("article", {}, verdictOf(doc, above));
  if (doc.score === null) return Object.assign(fill(view, {}, [signatures([doc])]), { go() {} });
  const bars = meters(doc), beside = el("div", {}, key(doc, bars[0].name));
  const text = new TextView(doc, bars, beside, onchoose);
  const go = (i) => text.rows[i] && text.go(i);
  return Object.assign(fill(view, { onkeydown: (event) => event.key === "Escape" && text.clear() }, [
    weakPlaces(doc, go, href),
    bars.length >= OVERVIEW_FROM && overview(doc, bars.map((bar) => bar.share), go),
    el("div", { class: "columns" }, text.node, el("aside", {}, beside)),
    grid(doc),
    signatures([doc]),
  ]), { go });
}
