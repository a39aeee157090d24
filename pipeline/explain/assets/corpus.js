// Several documents: the spread of their scores and a sortable list.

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
      counts.map((count, i) => el("span", { title: `${edge(i)} to ${edge(i + 1)}: ${plural(count, "document")}` },
        count > 0 && el("span", { style: { height: percent(count / top) } }, el("small", {}, count))))),
    el("p", { class: "axis" }, [0, 0.5, 1].map((share) => el("span", {}, edge(share * counts.length)))));
}

// `query` is the address's, and `remember` puts changes to it there. `href` gives a document's address.
function listing(docs, query, remember, href) {
  const state = { sort: "Score", order: "ascending", filter: "", shown: PAGE, ...Object.fromEntries(query) };
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  const body = el("tbody"), none = el("p", { class: "quiet" }, "No document has that in its name.");
  const change = (changes) => {
    remember(changes);
    update(changes);
  };
  const more = el("button", { class: "more", onclick: () => change({ shown: body.children.length + PAGE }) });
  const headers = COLUMNS.map(({ name }) => el("th", { scope: "col" }, el("button", {
    onclick: () => change({ sort: name, order: name === state.sort && state.order === "ascending" ? "descending" : "ascending" }),
  }, name)));

  function row(doc) {
    return el("tr", {},
      el("th", { scope: "row" }, doc.score === null ? doc.id : el("a", { href: href(doc) }, doc.id)),
      doc.score === null
        ? el("td", { class: "reason", colspan: COLUMNS.length - 1 }, doc.reason)
        : COLUMNS.slice(1).map((column) => el("td", {}, (column.shown ?? column.value)(doc))));
  }

  function update(changes) {
    Object.assign(state, changes);
    const column = COLUMNS.find(({ name }) => name === state.sort) ?? COLUMNS[1];
    const direction = state.order === "descending" ? -1 : 1, shown = Number(state.shown) || PAGE;
    const found = docs.filter((doc) => doc.id.toLowerCase().includes(state.filter.toLowerCase())).sort((a, b) => {
      if (column === COLUMNS[0]) return direction * byName(a.id, b.id);
      // Documents with no score come last either way.
      if (a.score === null || b.score === null) return (a.score === null) - (b.score === null);
      return direction * (column.value(a) - column.value(b));
    });
    body.replaceChildren(...found.slice(0, shown).map(row));
    none.hidden = found.length > 0 || !state.filter;
    more.hidden = found.length <= shown;
    more.textContent = `Show more of the ${plural(found.length, "document")}`;
    const sorted = direction > 0 ? "ascending" : "descending";
    headers.forEach((header, i) => header.setAttribute("aria-sort", COLUMNS[i] === column ? sorted : "none"));
  }

  update({});
  return el("section", { class: "listing" },
    el("div", { class: "title" }, el("h2", {}, "Documents"), el("input", {
      type: "search",
      value: state.filter,
      placeholder: "Filter by name",
      "aria-label": "Filter by name",
      oninput: (event) => change({ filter: event.target.value }),
    })),
    el("div", { class: "scroll" }, el("table", {}, el("thead", {}, el("tr", {}, headers)), body)),
    none, more);
}

function corpusView(docs, list) {
  const scores = docs.map((doc) => doc.score).filter((score) => score !== null).sort((a, b) => a - b);
  const middle = (scores.length - 1) / 2;
  const median = scores.length ? (scores[Math.floor(middle)] + scores[Math.ceil(middle)]) / 2 : null;
  const tally = (name, test) => [name, docs.filter(test).length];
  const summary = [
    ...VERDICTS.map((name) => tally(name, (doc) => doc.verdict === name)),
    tally("with a weak place", weakCount),
    tally("with no score", (doc) => doc.score === null),
  ].filter(([, count]) => count).map(([name, count]) => `${count.toLocaleString("en")} ${name}`).join(" · ");
  return el("article", {},
    heading("Coherence report", plural(docs.length, "document"), summary, median, `median, by ${docs[0]?.method}`),
    scores.length > 0 && histogram(scores),
    list,
    signatures(docs));
}
