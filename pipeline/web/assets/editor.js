// The page for writers: it keeps the draft, has it checked after each pause, and shows what was found.

const PAUSE_MS = 200, RETRY_MS = 2000;
const byId = (id) => document.getElementById(id);
const field = byId("draft"), markdown = byId("markdown"), dialog = byId("drafts"), panel = el("div", { class: "details" });
const highlights = new Highlights(field, byId("marks")), drafts = new Drafts();
// `doc` is the last reply, and `checked` the draft that it was for. One request is out at a time.
const state = { doc: null, back: [], checked: null, request: null, timer: 0, here: undefined, lasting: false };
state.token = orNull(() => sessionStorage.getItem("coherence-token"));
const draft = () => ({ text: field.value, markdown: markdown.checked });
const wordsIn = (text) => text.match(/\S+/g)?.length;

// Puts a draft in the field. With no key, it is a blank one.
function put(key) {
  drafts.open(key);
  const { text, markdown: isMarkdown, caret = 0 } = drafts.current;
  if (field.value !== text) {
    // Or this draft would wait for the check of the last, which may be a whole book.
    state.request?.abort();
    const hadFocus = document.activeElement === field;
    field.value = text;
    // Chromium forgets a field's history only when it is moved. Undo would else bring back another draft's words.
    byId("paper").append(field);
    if (hadFocus) field.focus();
  }
  markdown.checked = isMarkdown;
  field.setSelectionRange(caret, caret);
  highlights.spans = [];
  byId("report").replaceChildren();
  notify("");
  show(null);
  edited();
}

function warnIfUnsaved() {
  const warning = byId("unsaved"), { size } = drafts.unsaved;
  const message = !size ? "" : `${plural(size, "draft")} not saved: this browser’s storage is full or blocked. `
    + "Before you close or reload the page, copy the text elsewhere, or make room under Drafts.";
  warning.hidden = !size;
  // Or a screen reader would say it again at each key.
  if (warning.textContent !== message) warning.textContent = message;
}

function listDrafts() {
  const rows = drafts.list().map(({ key, text, name, time }) => {
    const start = text.trim().slice(0, 120), isOpen = key === drafts.key;
    const when = time && new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const about = [name, plural(wordsIn(text), "word"), when, isOpen && "open here"].filter(Boolean).join(" · ");
    return el("li", {},
      el("button", { class: "reopen", "aria-current": isOpen, onclick: () => reopen(key) },
        el("bdi", { class: "quote" }, start),
        el("span", { class: "quiet" }, about, drafts.unsaved.has(key) && el("b", {}, " · not saved"))),
      el("button", { class: "action", "aria-label": `Remove “${start}”`, onclick: () => remove([key], `“${start}”`) }, "Remove"));
  });
  dialog.querySelector("ul").replaceChildren(...rows.length ? rows : [el("li", { class: "quiet" }, "No drafts.")]);
  byId("remove-all").hidden = !rows.length;
}

function reopen(key) {
  dialog.close();
  put(key);
  view(false);
}

function remove(keys, what) {
  if (!confirm(`Remove ${what} for good?`)) return;
  for (const key of keys) drafts.write(key, BLANK);
  put(drafts.key);
  listDrafts();
  byId("close").focus();
}

function changedElsewhere(key) {
  const hadText = drafts.current.text;
  drafts.changed(key);
  if (hadText && !drafts.current.text) {
    put();
    notify("This draft was removed in another tab.", { trouble: false });
  }
  warnIfUnsaved();
  if (dialog.open) listDrafts();
}

// A notice that is not `lasting` goes when a check succeeds.
function notify(message, { trouble = true, lasting = false, action } = {}) {
  const notice = byId("notice");
  state.lasting = lasting;
  notice.hidden = !message;
  notice.className = trouble ? "trouble" : "";
  if (notice.firstChild?.textContent === message && !action) return;
  notice.replaceChildren();
  fill(notice, {}, [el("p", {}, message), action,
    lasting && el("button", { class: "action", onclick: () => notify("") }, "Close")]);
}

function askForToken() {
  if (byId("token")) return;
  const input = el("input", { id: "token", type: "password", "aria-label": "Token", autocomplete: "off", pattern: "[ -~]+" });
  const onsubmit = (event) => {
    event.preventDefault();
    state.token = input.value.trim();
    notify("");
    field.focus();
    check();
    orNull(() => sessionStorage.setItem("coherence-token", state.token));
  };
  notify(state.token ? "That token was refused. Give the service's COHERENCE_TOKEN." : "This service needs its token.",
    { action: el("form", { onsubmit }, input, el("button", { class: "action" }, "Use it")) });
}

// Throws the service's own reason. A status of 0 says that it did not answer.
async function post(path, body, type, signal) {
  const headers = { "Content-Type": type, ...(state.token && { Authorization: `Bearer ${state.token}` }) };
  const reply = await fetch(path, { method: "POST", body, headers, signal }).catch(() => null);
  const content = await reply?.json().catch(() => null);
  if (reply?.ok && content) return content;
  const silent = reply ? `The service failed (status ${reply.status}).` : "The service does not answer. Is “coherence serve” running?";
  throw Object.assign(new Error(content?.detail ?? silent), { status: reply?.status ?? 0 });
}

async function check() {
  const asked = JSON.stringify(draft());
  if (state.request) return;
  if (asked === state.checked || !field.value.trim()) return show(field.value.trim() ? state.doc : null, asked);
  state.request = new AbortController();
  byId("status").textContent = "Checking…";
  const [doc, error] = await post("page/check", asked, "application/json", state.request.signal)
    .then((found) => [found], (e) => [null, e]);
  state.request = null;
  // A reply about an earlier draft would put its marks on the wrong words.
  if (asked !== JSON.stringify(draft())) return check();
  if (doc) return show(doc, asked);
  document.body.classList.add("stale");
  byId("status").textContent = "Not checked";
  if (error.status === 401) return askForToken();
  const passing = [0, 408, 429, 502, 503, 504].includes(error.status);
  notify(passing ? `${error.message} Your draft stays here, and the page keeps trying.` : error.message);
  clearTimeout(state.timer);
  if (passing) state.timer = setTimeout(check, RETRY_MS);
}

function show(doc, checked = null) {
  Object.assign(state, { doc, checked, back: doc ? incoming(doc) : [], here: null });
  document.body.classList.remove("stale");
  if (doc && !state.lasting) notify("");
  byId("status").textContent = doc ? `${plural(wordsIn(field.value), "word")} checked` : "";
  highlights.mark(doc ?? { sentences: [] });
  byId("findings").replaceChildren(el("div", {},
    doc ? verdictOf(doc) : heading(null, "Does it hang together?",
      "Sentences that stray, repeat or do not follow are marked as you write. This browser keeps what you write under Drafts, until you remove it there.", null),
    doc && weakPlaces(doc, (i) => highlights.go(i), null, Infinity),
    panel));
  moved();
  if (document.body.classList.contains("reporting")) drawReport();
}

function moved() {
  const i = highlights.here();
  if (i === state.here) return;
  state.here = i;
  highlights.draw();
  panel.replaceChildren();
  if (i === undefined) return;
  const sentence = state.doc.sentences[i];
  fill(panel, {}, [arcPanel(state.doc, i, state.back[i]), sentence.cause !== null && el("p", { class: "quiet" }, causeNote(sentence))]);
  for (const link of byId("findings").querySelectorAll(".places a")) {
    link.setAttribute("aria-current", link.dataset.sentence === String(i));
  }
  byId("findings").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

function edited() {
  highlights.follow();
  drafts.save({ ...draft(), caret: field.selectionStart });
  warnIfUnsaved();
  clearTimeout(state.timer);
  state.timer = setTimeout(check, PAUSE_MS);
}

async function openFile(file) {
  if (!file) return;
  byId("status").textContent = `Reading ${file.name}…`;
  try {
    const opened = await post(`page/open?${new URLSearchParams({ name: file.name })}`, file, "application/octet-stream");
    const { key, current } = drafts;
    // As the field will have it.
    put(drafts.add({ ...opened, text: opened.text.replace(/\r\n?/g, "\n"), name: file.name, time: Date.now() }));
    if (!current.text || key === drafts.key) return;
    notify(`${file.name} is open. The text before it is kept under Drafts.`, {
      trouble: false, lasting: true, action: el("button", { class: "action", onclick: () => reopen(key) }, "Bring it back"),
    });
  } catch (error) {
    byId("status").textContent = "";
    if (error.status === 401) askForToken();
    else notify(error.message, { lasting: true });
  }
}

function drawReport() {
  byId("report").replaceChildren(state.doc ? documentView(state.doc, {}) : el("p", { class: "quiet" }, "Nothing has been checked yet."));
}

function view(reporting) {
  document.body.classList.toggle("reporting", reporting);
  byId("write").setAttribute("aria-pressed", !reporting);
  byId("read").setAttribute("aria-pressed", reporting);
  if (reporting) drawReport();
  else field.focus();
}

// Read as plain text, a heading or a line of code would be marked as a sentence.
function pasted({ clipboardData }) {
  const replacesAll = field.selectionEnd - field.selectionStart === field.value.length;
  if (replacesAll && /^(#{1,6} \S|```)/m.test(clipboardData.getData("text"))) markdown.checked = true;
}

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
fill(field, { oninput: edited, onpaste: pasted, onkeyup: moved, onclick: moved }, []);
fill(document, {
  onselectionchange: moved,
  ondragover(event) {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  },
  ondragleave: () => document.body.classList.remove("dropping"),
  ondrop(event) {
    document.body.classList.remove("dropping");
    if (!hasFiles(event)) return;
    event.preventDefault();
    openFile(event.dataTransfer.files[0]);
  },
}, []);
markdown.onchange = edited;
byId("write").onclick = () => view(false);
byId("read").onclick = () => view(true);
byId("open").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => openFile(target.files[0]).then(() => { target.value = ""; });
addEventListener("beforeprint", drawReport);
byId("browse").onclick = () => {
  listDrafts();
  dialog.showModal();
};
byId("new").onclick = () => reopen();
byId("close").onclick = () => dialog.close();
byId("remove-all").onclick = () => remove(drafts.list().map(({ key }) => key), "all drafts");
addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && changedElsewhere(key));
// A page that comes back from the browser's history has missed those events.
addEventListener("pageshow", ({ persisted }) => persisted && !drafts.unsaved.has(drafts.key) && changedElsewhere(drafts.key));
addEventListener("beforeunload", (event) => drafts.unsaved.size && event.preventDefault());
put(drafts.key);
