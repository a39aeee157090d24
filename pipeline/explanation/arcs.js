// The arcs beside the text, and what lights up when one is pointed at.

// In a long text, arcs that span more than NEAR sentences show only when lit.
const LONG = 20, NEAR = 8;
const MOST_LINKS = 5;

function arcTitle(arc) {
  return `${arc.kind === "entity" ? "Shared nouns" : "Linked by facts"}: sentences ${arc.from} and ${arc.to}`;
}

function factLine([subject, predicate, object, source]) {
  return el("li", {},
    el("bdi", {}, subject), " ", el("i", {}, predicate ?? "is related to"), " ", el("bdi", {}, object),
    source && [" ", el("span", { class: "source" }, source)]);
}

function arcDetails(arc) {
  const title = el("h3", { class: arc.kind }, arcTitle(arc));
  if (arc.kind === "entity") {
    return [title, el("p", { class: "chips" }, arc.entities.map((entity) => el("bdi", {}, entity)))];
  }
  const more = arc.links.length - MOST_LINKS;
  return [
    title,
    arc.links.slice(0, MOST_LINKS).map(({ phrases, facts }) => [
      el("p", { class: "pair" }, el("bdi", {}, phrases[0]), " ↔ ", el("bdi", {}, phrases[1])),
      el("ul", {}, facts.map(factLine)),
    ]),
    more > 0 && el("p", { class: "quiet" }, `And ${counted(more, "more pair")}.`),
  ];
}

// The stretches of a sentence that an arc is about. `side` is 0 for its earlier sentence and 1 for its later.
function arcSpans(arc, sentence, side) {
  const found = arc.kind === "entity"
    ? sentence.nouns.filter(([entity]) => arc.entities.includes(entity))
    : sentence.phrases.filter(([key]) => arc.links.some((link) => link.keys[side] === key));
  return found.map(([, start, end]) => ({ start, end, kind: arc.kind }));
}

function marked(text, spans) {
  // Offsets count code points, which JavaScript's string indices do not.
  const characters = Array.from(text);
  const kinds = characters.map(() => null);
  // A shared noun shows inside the linked phrase that holds it.
  for (const layer of ["knowledge", "entity"]) {
    for (const { start, end, kind } of spans) if (kind === layer) kinds.fill(kind, start, end);
  }
  const nodes = [];
  for (let start = 0, end = 1; start < kinds.length; end++) {
    if (end < kinds.length && kinds[end] === kinds[start]) continue;
    const piece = characters.slice(start, end).join("");
    nodes.push(kinds[start] ? el("mark", { class: kinds[start] }, piece) : piece);
    start = end;
  }
  return nodes;
}

class Arcs {
  constructor(doc, rows, panel) {
    Object.assign(this, { doc, rows, panel, lit: [], pinned: null });
    this.nodes = new Map(doc.arcs.map((arc, i) => [arc, this.draw(arc, i)]));
    // Short arcs go on top, where they can be pointed at.
    const longestFirst = [...doc.arcs].sort((a, b) => b.to - b.from - (a.to - a.from));
    this.layer = svg("svg", { class: "arcs", role: "group", "aria-label": "Edges; arrow keys move between them" },
      longestFirst.map((arc) => this.nodes.get(arc)));
  }

  draw(arc, i) {
    const ties = (arc.entities ?? arc.links).length;
    const far = this.rows.length > LONG && arc.to - arc.from > NEAR;
    return svg("g", {
      class: `arc ${arc.kind}${far ? " far" : ""}`,
      role: "button",
      "aria-label": arcTitle(arc),
      // One stop for all the arcs, or a long text would trap the Tab key.
      tabindex: i ? -1 : 0,
      onpointerenter: () => this.show([arc]),
      onpointerleave: () => this.show(this.pinned),
      onfocus: (event) => {
        this.layer.querySelector('[tabindex="0"]').setAttribute("tabindex", -1);
        event.currentTarget.setAttribute("tabindex", 0);
        this.pin([arc]);
      },
      onblur: (event) => this.panel.contains(event.relatedTarget) || this.pin(null),
      onkeydown: (event) => this.step(event, i),
    }, svg("path", { class: "reach" }), svg("path", { "stroke-width": 1 + 0.6 * Math.min(ties, 4) }));
  }

  step(event, i) {
    const last = this.doc.arcs.length - 1;
    const to = { ArrowDown: i + 1, ArrowRight: i + 1, ArrowUp: i - 1, ArrowLeft: i - 1, Home: 0, End: last };
    if (!(event.key in to)) return;
    event.preventDefault();
    const arc = this.doc.arcs[Math.max(0, Math.min(last, to[event.key]))];
    this.nodes.get(arc).focus({ preventScroll: true });
    this.rows[arc.to].scrollIntoView({ block: "nearest" });
  }

  place() {
    const [first] = this.rows;
    const left = first.offsetLeft, right = left + first.offsetWidth;
    const room = { entity: left - 4, knowledge: first.offsetParent.offsetWidth - right - 4 };
    const tops = this.rows.map((row) => row.offsetTop + 20);
    for (const [arc, node] of this.nodes) {
      const [x, sign] = arc.kind === "entity" ? [left - 2, -1] : [right + 2, 1];
      const span = arc.to - arc.from;
      const bulge = x + sign * room[arc.kind] * (4 / 3) * (span / (span + 2.2));
      const [top, bottom] = [tops[arc.from] + 3, tops[arc.to] - 3];
      const shape = `M${x} ${top}C${bulge} ${top} ${bulge} ${bottom} ${x} ${bottom}`;
      for (const path of node.children) path.setAttribute("d", shape);
    }
  }

  pin(arcs, lead) {
    this.pinned = arcs && Object.assign(arcs, { lead });
    this.show(this.pinned);
  }

  // Lights up some arcs and their phrases. With null, nothing is lit.
  show(arcs, lead = arcs?.lead) {
    for (const arc of this.lit) this.nodes.get(arc).classList.remove("lit");
    const spans = new Map(this.lit.flatMap((arc) => [[arc.from, []], [arc.to, []]]));
    this.lit = arcs ?? [];
    for (const arc of this.lit) {
      this.nodes.get(arc).classList.add("lit");
      [arc.from, arc.to].forEach((i, side) =>
        spans.set(i, [...(spans.get(i) ?? []), ...arcSpans(arc, this.doc.sentences[i], side)]));
    }
    for (const [i, own] of spans) {
      this.rows[i].querySelector(".text").replaceChildren(...marked(this.doc.sentences[i].text, own));
    }
    this.layer.classList.toggle("choosing", this.lit.length > 0);
    this.panel.replaceChildren(...(arcs ? [el("div", {}, lead, arcs.map(arcDetails))] : []));
  }
}
