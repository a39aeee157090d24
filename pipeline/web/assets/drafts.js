// The drafts in the browser's storage. Each has a key of its own, and only the writer removes one.

// The key that is just PREFIX is from when there was one draft: the latest, and in sessionStorage the tab's.
const PREFIX = "coherence-draft", TAB_KEY = "coherence-tab";
const BLANK = { text: "", markdown: false };
const LARGE_DELETION = 1000;

// Storage throws when it is full or blocked.
function orNull(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

// Whether an edit takes away so much that the text before it is worth keeping. An emoji is two characters.
function replaces(old, now) {
  const { head, tail } = commonEnds(old, now), removed = old.length - head - tail;
  return removed > 2 && removed >= Math.min(LARGE_DELETION, old.length / 2);
}

class Drafts {
  // What storage refused, which lasts only as long as the page.
  unsaved = new Map();

  // A tab comes back to its own draft, and a new tab starts from the latest.
  constructor() {
    const old = orNull(() => JSON.parse(sessionStorage.getItem(PREFIX)));
    this.open(old ? this.add(old) : orNull(() => sessionStorage.getItem(TAB_KEY)) ?? this.list()[0]?.key);
  }

  get(key) {
    const found = this.unsaved.get(key) ?? orNull(() => JSON.parse(localStorage.getItem(key)));
    return typeof found?.text === "string" && found.text.trim() ? found : BLANK;
  }

  // The latest first.
  list() {
    const keys = new Set([...this.unsaved.keys(), ...orNull(() => Object.keys(localStorage)) ?? []]);
    return [...keys].filter((key) => key.startsWith(PREFIX)).map((key) => ({ ...this.get(key), key }))
      .filter(({ text }) => text).sort((a, b) => (b.time ?? 0) - (a.time ?? 0));
  }

  // Makes it this tab's draft. With no key, that is a blank one.
  open(key = "") {
    Object.assign(this, { key, current: this.get(key) });
    orNull(() => sessionStorage.setItem(TAB_KEY, key));
  }

  // Gives its key. The same text is not kept twice.
  add(draft) {
    const key = this.list().find(({ text }) => text === draft.text)?.key ?? `${PREFIX}-${crypto.getRandomValues(new Uint32Array(2))}`;
    this.write(key, { time: Date.now(), ...this.get(key), ...draft });
    return key;
  }

  save(edit) {
    const { key, current } = this, draft = { ...edit, time: Date.now() };
    if (edit.text === current.text && edit.markdown === current.markdown) return;
    // Another tab may have written there since, and one from before the list still writes to PREFIX.
    const isOurs = current.text && key !== PREFIX && this.get(key).text === current.text;
    if (!isOurs || replaces(current.text, edit.text)) return this.open(this.add(draft));
    this.write(key, { ...current, ...draft });
    this.open(key);
  }

  // A blank draft is removed. Any write may make room for those that were refused.
  write(key, draft) {
    this.unsaved.set(key, draft);
    if (!draft.text.trim()) {
      this.unsaved.delete(key);
      orNull(() => localStorage.removeItem(key));
    }
    this.flush();
  }

  flush() {
    for (const [key, draft] of this.unsaved) {
      orNull(() => {
        localStorage.setItem(key, JSON.stringify(draft));
        this.unsaved.delete(key);
      });
    }
    if (!this.unsaved.size) orNull(() => sessionStorage.removeItem(PREFIX));
  }

  // Another tab has written to `key`. If it edited a draft that this one holds, each keeps its own text.
  // If it removed the draft, this one lets go of it too.
  changed(key) {
    const refused = this.unsaved.get(key), isOpen = key === this.key, held = isOpen ? this.current : refused;
    this.unsaved.delete(key);
    const { text } = this.get(key);
    if (held?.text && held.text !== text) {
      const kept = text || refused ? this.add(held) : "";
      if (isOpen) this.open(kept);
    }
    this.flush();
  }
}
