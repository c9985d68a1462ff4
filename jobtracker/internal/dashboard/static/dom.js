// Builds and updates the pages. A string only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

// el("a.note", {href}, "text") makes an element. The attributes are optional.
// Children may be nested in arrays, and false or empty ones are left out.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

// fill gives an element new children, and hides it if there are none. It keeps
// the nodes that it can, so that selection and scrolling outlast an update.
export function fill(element, ...children) {
  patchChildren(element, el("div", children));
  element.hidden = !element.hasChildNodes();
}

function patchChildren(shown, wanted) {
  const [before, after] = [[...shown.childNodes], [...wanted.childNodes]];
  after.forEach((node, i) => {
    if (!before[i]) shown.append(node);
    else if (before[i].cloneNode().isEqualNode(node.cloneNode())) patchChildren(before[i], node);
    else before[i].replaceWith(node);
  });
  before.slice(after.length).forEach((node) => node.remove());
}

// rememberFocus returns a function to call after an update. If that has replaced
// the link with the focus, as when its row moves, the new link gets the focus.
export function rememberFocus() {
  const focused = document.activeElement;
  const section = focused.closest("section");
  const href = focused.getAttribute("href");
  return () => {
    if (focused.isConnected || !href) return;
    const selector = `a[href="${CSS.escape(href)}"]`;
    (section?.querySelector(selector) ?? document.querySelector(selector))?.focus({ preventScroll: true });
  };
}

// Each cell carries its heading, which a narrow screen shows beside it.
export function table(headings, rows) {
  return el("table",
    el("thead", el("tr", headings.map((heading) => el("th", { scope: "col" }, heading)))),
    el("tbody", rows.map((cells) => el("tr", cells.map((cell, i) => el("td", { "data-heading": headings[i] }, el("div", cell)))))));
}

// terms makes the content of a <dl> from the pairs that have a value.
export function terms(pairs) {
  return pairs.filter(([, value]) => value).map(([term, value]) => el("div", el("dt", term), el("dd", value)));
}

export const note = (text) => text && el("p.note", text);

export const badge = (state) => el("span.badge", { "data-state": state }, state.replace("-", " "));

export const bar = (fraction, label) => el("progress", { value: fraction.toFixed(3), "aria-label": label });

// taskBar draws finished tasks solid, over stripes that reach as far as the running
// ones have taken their input. A command may take all of it long before it ends.
export function taskBar({ done, total, fraction }, label) {
  return el("div.tasks",
    el("progress.running", { value: fraction.toFixed(3), "aria-hidden": true }),
    bar(done / total, `${label} finished`));
}
