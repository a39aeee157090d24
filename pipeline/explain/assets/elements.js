// Building blocks. Strings only ever become text nodes or attribute values, so no text is read as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) node.style.setProperty(...rule);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const weakCount = (doc) => doc.sentences.filter((sentence) => sentence.note).length;

function signatures(docs) {
  return el("footer", {}, [...new Set(docs.map((doc) => doc.signature))].map((line) => el("p", {}, line)));
}
