// Pages are described by `h` and patched in place by `draw`, so that an update keeps focus, scroll and
// half-typed text. A string only ever becomes a text node.

const SVG = new Set(["svg", "path", "line"]);
const PROPERTIES = new Set(["value", "checked"]);
const drawn = new WeakMap();
const busy = new WeakSet();
let paint, onError, isDue;

/** `props` has attributes, handlers, a `style` object, a `key` in a list, and `focus` to take it when new. */
export const h = (tag, props, ...children) => ({ tag, props: props ?? {}, children });

/** `render` is called again after each handler, and `failed` with whatever a handler throws. */
export function mount(root, render, failed) {
  onError = failed;
  paint = () => {
    const focused = [];
    for (let each = document.activeElement; each; each = each.parentElement) focused.push(each);
    const wantFocus = [];
    patchChildren(root, [render()], wantFocus);
    if (wantFocus.length) wantFocus.at(-1).focus();
    else if (document.activeElement === document.body) refocus(focused.find((each) => each.isConnected));
  };
  draw();
}

export function draw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    paint();
  });
}

/** The keyboard's place is kept when the control that had it moves or goes. */
function refocus(element) {
  if (!element || element === document.body) return;
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** Each child with an identity that does not change when a sibling comes or goes. */
function* flat(children, path = "") {
  for (const [place, child] of children.entries()) {
    if (Array.isArray(child)) yield* flat(child, `${path}${place}.`);
    else if (child?.tag) yield [`${path}${child.tag} ${child.props.key ?? place}`, child];
    else if (child || child === 0) yield [`${path}${place}`, String(child)];
  }
}

function patchChildren(parent, children, wantFocus) {
  const old = drawn.get(parent) ?? {};
  const [wanted, nodes] = [new Map(flat(children)), new Map()];
  for (const [id, node] of old.nodes ?? []) if (!wanted.has(id)) node.remove();
  let next = parent.firstChild;
  for (const [id, child] of wanted) {
    const node = old.nodes?.get(id) ?? create(child, wantFocus);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (child.tag) patch(node, child, wantFocus);
    else if (node.data !== child) node.data = child;
    nodes.set(id, node);
  }
  drawn.set(parent, { ...old, nodes });
}

function create(child, wantFocus) {
  if (!child.tag) return document.createTextNode(child);
  const element = SVG.has(child.tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", child.tag)
    : document.createElement(child.tag);
  if (child.props.focus) wantFocus.push(element);
  return element;
}

function patch(element, { props, children }, wantFocus) {
  patchChildren(element, children, wantFocus);
  const record = drawn.get(element);
  const old = record.props ?? {};
  record.props = props;
  for (const name of Object.keys({ ...old, ...props })) {
    const value = props[name];
    if (name === "key" || name === "focus") continue;
    if (name.startsWith("on")) element[name] = value ? handle : null;
    else if (name === "style") Object.assign(element.style, value);
    else if (PROPERTIES.has(name)) {
      if (element[name] !== value) element[name] = value;
    } else if (value === old[name]) continue;
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
}

/** A control ignores a second press while the first is being answered. */
async function handle(event) {
  const element = event.currentTarget;
  if (event.type === "submit") event.preventDefault();
  if (busy.has(element)) return;
  try {
    const result = drawn.get(element).props[`on${event.type}`](event);
    if (result instanceof Promise) {
      busy.add(element);
      element.ariaBusy = "true";
      draw();
      await result;
    }
  } catch (error) {
    onError(error);
  }
  if (busy.delete(element)) element.ariaBusy = null;
  draw();
}
