// Building elements, and changing the standing page to match them. Text only ever goes into text nodes.

// `name` is a tag with its classes, as in "p.note". Attributes and children that are false or null are left out.
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

function table(name, label, titles, rows) {
  const shown = (cells) => cells.filter((cell) => cell !== false);
  const line = ([key, ...cells]) => {
    const [first, ...others] = shown(cells);
    const figures = others.map((cell) => el("td", cell));
    return el("tr", { "data-key": key }, el("th", { scope: "row" }, first), figures);
  };
  const head = el(
    "tr",
    shown(titles).map((title) => el("th", { scope: "col" }, title)),
  );
  return el(`table.${name}`, { "aria-label": label }, el("thead", head), el("tbody", rows.map(line)));
}

const identity = (node) => [node.nodeName, node.id, node.dataset?.key, node.classList?.[0]].join();

// Elements that are still wanted stay, and so keep their focus, their typed text and what is unfolded.
function patch(standing, wanted) {
  for (const name of standing.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && name !== "open") standing.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (standing.getAttribute(name) !== value) standing.setAttribute(name, value);
  }
  if (!wanted.classList.contains("drawing")) patchChildren(standing, [...wanted.childNodes]);
}

function patchChildren(parent, wanted) {
  const spare = new Map();
  for (const node of parent.childNodes)
    spare.set(identity(node), [...(spare.get(identity(node)) ?? []), node]);
  const children = wanted.map((node) => {
    const twin = spare.get(identity(node))?.shift();
    if (twin instanceof Element) patch(twin, node);
    else if (twin && twin.data !== node.data) twin.data = node.data;
    return twin ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  children.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
  });
}
