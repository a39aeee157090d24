// The report's address holds all that is on view: the open document, its chosen sentence, and the list's order
// and filter. The history's entry holds how far the page is scrolled.

const docs = JSON.parse(document.getElementById("data").textContent);
const query = () => new URLSearchParams(location.hash.slice(1));

function address(changes) {
  const next = query();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") next.delete(name);
    else next.set(name, value);
  }
  return `#${next}`;
}

function remember(changes = {}) {
  try {
    history.replaceState({ scroll: scrollY }, "", address(changes));
  } catch {
    // A notebook's frame has no address, and a browser may limit how often one changes.
  }
}

function route(event) {
  const asked = query(), left = asked.get("from");
  const doc = docs.length === 1 ? docs[0] : docs.find(({ id }) => id.toWellFormed() === asked.get("doc"));
  const link = ({ id }) => address({ doc: id, from: null, sentence: null });
  const back = docs.length > 1 && doc && el("span", { class: "back" },
    el("a", { href: address({ doc: null, sentence: null, from: doc.id }) }, "← All documents"), " · ");
  const view = doc
    ? documentView(doc, {
      above: [back, el("bdi", {}, doc.id)],
      href: (i) => address({ sentence: i + 1 }),
      onchoose: (i) => remember({ sentence: i === null ? null : i + 1 }),
    })
    : corpusView(docs, listing(docs, asked, remember, link));
  const scroll = history.state?.scroll;
  document.querySelector("main").replaceChildren(view);
  document.title = doc ? `${doc.id} · Coherence report` : "Coherence report";
  if (event) view.querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
  if (doc) view.go(asked.get("sentence") - 1);
  const row = !doc && [...view.querySelectorAll("tbody a")].find((a) => a.textContent === left);
  if (row) row.focus();
  if (scroll !== undefined) scrollTo(0, scroll);
}

history.scrollRestoration = "manual";
let resting;
addEventListener("scroll", () => {
  clearTimeout(resting);
  resting = setTimeout(remember, 100);
});
addEventListener("click", () => remember(), { capture: true });
addEventListener("hashchange", route);
route();
