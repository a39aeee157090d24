// Several documents: the spread of their scores and a sortable list. The address says which one is open.

const PAGE = 200;
const VERDICTS = ["broken", "uneven", "sound"];
const COLUMNS = [
  { name: "Document", value: (doc) => doc.id },
  { name: "Score", value: (doc) => doc.score, shown: (doc) => doc.score.toFixed(3) },
  { name: "Verdict", value: (doc) => VERDICTS.indexOf(doc.verdict), shown: (doc) => doc.verdict ?? "–" },
  { name: "Sentences", value: (doc) => doc.sentences.length },
  { name: "Weak", value: weakCount },
  {
    name: "Shuffles beaten",
    value: (doc) => doc.beaten / doc.shuffles,
    shown: (doc) => `${doc.beaten} of ${doc.shuffles}`,
  },
];

function histogram(scores) {
  const low = scores[0], width = scores.at(-1) - low;
  const counts = Array(width ? Math.min(30, Math.ceil(2 * Math.sqrt(scores.length))) : 1).fill(0);
  for (const score of scores) {
    counts[Math.min(counts.length - 1, Math.floor(((score - low) / (width || 1)) * counts.length))]++;
  }
  const edge = (i) => (low + (width * i) / counts.length).toFixed(3);
  const top = largest(counts);
  return el("section", { class: "spread" },
    el("h2", {}, "Spread of scores"),
    el("div", { class: "bars", role: "img", "aria-label": `Scores from ${edge(0)} to ${edge(counts.length)}` },
      counts.map((count, i) => el("span", { title: `${edge(i)} to ${edge(i + 1)}: ${counted(count, "document")}` },
        count > 0 && el("span", { style: { height: percent(count / top) } }, el("small", {}, count))))),
    el("p", { class: "axis" }, [0, 0.5, 1].map((share) => el("span", {}, edge(share * counts.length)))));
}

function listing(docs) {
  const state = { column: COLUMNS[1], direction: 1, shown: PAGE, filter: "" };
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const body = el("tbody");
  const more = el("button", { class: "more", onclick: () => update({ shown: state.shown + PAGE }) });
  const headers = COLUMNS.map((column) => el("th", { scope: "col" }, el("button", {
    onclick: () => update({ column, direction: column === state.column ? -state.direction : 1 }),
  }, column.name)));

  function compare([, a], [, b]) {
    if (state.column === COLUMNS[0]) return state.direction * byName(a.id, b.id);
    // Documents with no score come last either way.
    if (a.score === null || b.score === null) return (a.score === null) - (b.score === null);
    return state.direction * (state.column.value(a) - state.column.value(b));
  }

  function row([i, doc]) {
    return el("tr", {},
      el("th", { scope: "row" }, el("a", { href: `#${i}` }, doc.id)),
      doc.score === null
        ? el("td", { class: "reason", colspan: COLUMNS.length - 1 }, doc.reason)
        : COLUMNS.slice(1).map((column) => el("td", {}, (column.shown ?? column.value)(doc))));
  }

  function update(changes) {
    Object.assign(state, changes);
    const found = [...docs.entries()].filter(([, doc]) => doc.id.toLowerCase().includes(state.filter));
    body.replaceChildren(...found.sort(compare).slice(0, state.shown).map(row));
    more.hidden = found.length <= state.shown;
    more.textContent = `Show more of the ${counted(found.length, "document")}`;
    const sorted = state.direction > 0 ? "ascending" : "descending";
    headers.forEach((header, i) => header.setAttribute("aria-sort", COLUMNS[i] === state.column ? sorted : "none"));
  }

  update({});
  return el("section", { class: "listing" },
    el("div", { class: "title" }, el("h2", {}, "Documents"), el("input", {
      type: "search",
      placeholder: "Filter by name",
      "aria-label": "Filter by name",
      oninput: (event) => update({ filter: event.target.value.toLowerCase() }),
    })),
    el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, headers)), body)),
    more);
}

function corpusView(docs) {
  const scores = docs.map((doc) => doc.score).filter((score) => score !== null).sort((a, b) => a - b);
  const middle = (scores.length - 1) / 2;
  const median = scores.length ? (scores[Math.floor(middle)] + scores[Math.ceil(middle)]) / 2 : null;
  const unscored = docs.length - scores.length;
  const summary = `${docs.filter(weakCount).length.toLocaleString("en")} with a weak sentence`
    + (unscored ? `; ${unscored.toLocaleString("en")} with no score.` : ".");
  return el("article", {},
    heading("Coherence report", counted(docs.length, "document"), summary, median, `median, by ${docs[0]?.method}`),
    scores.length > 0 && histogram(scores),
    listing(docs),
    signatures(docs));
}

function start() {
  const docs = JSON.parse(document.getElementById("data").textContent);
  const corpus = docs.length === 1 ? null : corpusView(docs);
  let listScroll = 0;
  function route(event) {
    const doc = corpus ? /^#\d+$/.test(location.hash) && docs[Number(location.hash.slice(1))] : docs[0];
    if (corpus?.isConnected) listScroll = scrollY;
    const view = doc ? documentView(doc, corpus && el("a", { href: "#all" }, "← All documents")) : corpus;
    document.querySelector("main").replaceChildren(view);
    document.title = doc ? `${doc.id} · Coherence report` : "Coherence report";
    if (!event) return;
    view.querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, doc ? 0 : listScroll);
  }
  addEventListener("hashchange", route);
  route();
}

start();
