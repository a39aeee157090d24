// The page for writers: it keeps the draft, has it checked after each pause, and shows what was found.

const PAUSE_MS = 200, RETRY_MS = 2000;
const byId = (id) => document.getElementById(id);
const field = byId("draft"), markdown = byId("markdown"), ties = el("div", { class: "details" });
const sheet = new Sheet(field, byId("marks"));
// `doc` is the last reply, and `checked` the draft that it was for. One request is out at a time.
const state = { doc: null, back: [], checked: null, busy: false, timer: 0, here: undefined, token: "", lasting: false };
const draft = () => ({ text: field.value, markdown: markdown.checked });

// Each tab has a draft of its own, and a new tab starts from the latest.
function save() {
  const kept = JSON.stringify({ ...draft(), caret: field.selectionStart });
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem("coherence-draft", kept);
  } catch {
    notify("This browser will not keep the draft, so a reload would lose it. Keep a copy.", { lasting: true });
  }
}

function restore() {
  try {
    state.token = sessionStorage.getItem("coherence-token") ?? "";
    return JSON.parse(sessionStorage.getItem("coherence-draft") ?? localStorage.getItem("coherence-draft"));
  } catch {
    return null;
  }
}

function put({ text, markdown: isMarkdown, caret = 0 }) {
  field.value = text;
  markdown.checked = isMarkdown;
  field.setSelectionRange(caret, caret);
  sheet.spans = [];
  show(null);
  edited();
}

// A notice that is not `lasting` goes when a check succeeds.
function notify(message, { trouble = true, lasting = false, action } = {}) {
  const notice = byId("notice");
  state.lasting = lasting;
  notice.hidden = !message;
  notice.className = trouble ? "trouble" : "";
  if (notice.firstChild?.textContent === message && !action) return;
  notice.replaceChildren();
  filled(notice, {}, [el("p", {}, message), action,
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
    sessionStorage.setItem("coherence-token", state.token);
  };
  notify(state.token ? "That token was refused. Give the service's COHERENCE_TOKEN." : "This service needs its token.",
    { action: el("form", { onsubmit }, input, el("button", { class: "action" }, "Use it")) });
}

// Throws the service's own reason. A status of 0 says that it did not answer.
async function post(path, body, type) {
  const headers = { "Content-Type": type, ...(state.token && { Authorization: `Bearer ${state.token}` }) };
  const reply = await fetch(path, { method: "POST", body, headers }).catch(() => null);
  const content = await reply?.json().catch(() => null);
  if (reply?.ok && content) return content;
  const silent = reply ? `The service failed (status ${reply.status}).` : "The service does not answer. Is “coherence serve” running?";
  throw Object.assign(new Error(content?.detail ?? silent), { status: reply?.status ?? 0 });
}

async function check() {
  const asked = JSON.stringify(draft());
  if (state.busy) return;
  if (asked === state.checked || !field.value.trim()) return show(field.value.trim() ? state.doc : null, asked);
  state.busy = true;
  byId("status").textContent = "Checking…";
  const [doc, error] = await post("page/check", asked, "application/json").then((found) => [found], (e) => [null, e]);
  state.busy = false;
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
  const words = field.value.match(/\S+/g)?.length;
  byId("status").textContent = doc ? `${counted(words, "word")} checked` : "";
  sheet.mark(doc ?? { sentences: [] });
  byId("findings").replaceChildren(el("div", {},
    doc ? verdictOf(doc) : heading(null, "Does it hang together?",
      "Sentences that stray, repeat or do not follow are marked as you write. The draft is kept in this browser.", null),
    doc && weakPlaces(doc, (i) => sheet.go(i), null, Infinity),
    ties));
  moved();
  if (document.body.classList.contains("reporting")) drawReport();
}

function moved() {
  const i = sheet.here();
  if (i === state.here) return;
  state.here = i;
  sheet.draw();
  ties.replaceChildren();
  if (i === undefined) return;
  const sentence = state.doc.sentences[i];
  filled(ties, {}, [tiesOf(state.doc, i, state.back[i]), sentence.cause !== null && el("p", { class: "quiet" }, knockOn(sentence))]);
  for (const link of byId("findings").querySelectorAll(".places a")) {
    link.setAttribute("aria-current", link.dataset.sentence === String(i));
  }
  byId("findings").querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest" });
}

function edited() {
  sheet.follow();
  save();
  clearTimeout(state.timer);
  state.timer = setTimeout(check, PAUSE_MS);
}

async function openFile(file) {
  if (!file) return;
  byId("status").textContent = `Reading ${file.name}…`;
  try {
    const opened = await post(`page/open?${new URLSearchParams({ name: file.name })}`, file, "application/octet-stream");
    const before = draft();
    const onclick = () => {
      notify("");
      put(before);
    };
    notify(before.text.trim() && `${file.name} has taken the place of your draft.`, {
      trouble: false, lasting: Boolean(before.text.trim()), action: el("button", { class: "action", onclick }, "Bring it back"),
    });
    put(opened);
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
filled(field, { oninput: edited, onpaste: pasted, onkeyup: moved, onclick: moved }, []);
filled(document, {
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
put(restore() ?? { text: "", markdown: false });
