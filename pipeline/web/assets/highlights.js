// The field that the writer types in, and the marks under it. Checking never writes to the field, so the caret,
// the selection and undo stay the browser's own.

// How many characters at each end an edit left alone.
function commonEnds(old, now) {
  const shortest = Math.min(old.length, now.length);
  let head = 0, tail = 0;
  while (head < shortest && old[head] === now[head]) head++;
  while (tail < shortest - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  return { head, tail };
}

class Highlights {
  constructor(field, layer) {
    Object.assign(this, { field, layer, text: "", spans: [] });
  }

  // The service counts code points, and JavaScript's strings count pairs of bytes.
  mark(doc) {
    const offsets = [0];
    for (const character of this.text) offsets.push(offsets.at(-1) + character.length);
    this.spans = doc.sentences.map(({ note }, i) =>
      ({ i, start: offsets[doc.spans[i][0]], end: offsets[doc.spans[i][1]], weak: Boolean(note) }));
    this.draw();
  }

  // Until the next reply, the marks move with the text around the span that changed.
  follow() {
    const old = this.text, now = this.field.value, { head, tail } = commonEnds(old, now);
    const cut = old.length - tail, shift = now.length - old.length;
    this.spans = this.spans.flatMap((span) => {
      if (span.end <= head) return [span];
      if (span.start >= cut) return [{ ...span, start: span.start + shift, end: span.end + shift }];
      return span.start <= head && span.end >= cut ? [{ ...span, end: span.end + shift }] : [];
    });
    this.text = now;
    this.draw();
  }

  // The sentence that holds the caret.
  here() {
    const at = this.field.selectionStart;
    return this.spans.findLast(({ start, end }) => start <= at && at <= end)?.i;
  }

  draw() {
    const here = this.here(), nodes = document.createDocumentFragment();
    let done = 0;
    for (const { i, start, end, weak } of this.spans) {
      if (start < done || !(weak || i === here)) continue;
      const classes = [weak && "weak", i === here && "here"].filter(Boolean).join(" ");
      nodes.append(this.text.slice(done, start), el("span", { class: classes }, this.text.slice(start, end)));
      done = end;
    }
    // A last line that is empty has height in the field, and would have none here.
    nodes.append(`${this.text.slice(done)}\n`);
    this.layer.replaceChildren(nodes);
    this.field.scrollTop = 0;
  }

  go(i) {
    const span = this.spans.find((found) => found.i === i);
    if (!span) return;
    this.field.setSelectionRange(span.start, span.start);
    this.field.focus({ preventScroll: true });
    this.draw();
    this.layer.querySelector(".here")?.scrollIntoView({ block: "center" });
  }
}
