// A value as JSON indented by two spaces, with a readable form for what JSON cannot hold.

// A UTF-16 unit is at least a byte, so this stops a huge result early. results.py counts exactly.
const MOST_UNITS = 16 * 2 ** 20;
const MOST_DEPTH = 500;
const MOST_MARKUP = 2000;
const TOO_LARGE = Symbol();

/** Throws TOO_LARGE, and nothing else. */
function serialise(root) {
  const ancestors = new Set();
  let text = "";

  function emit(piece) {
    if (text.length + piece.length > MOST_UNITS) throw TOO_LARGE;
    text += piece;
  }

  function write(shape, indent) {
    if (typeof shape === "string") return emit(shape);
    if (setHas(ancestors, shape.of)) return emit('"[Circular]"');
    if (indent.length >= 2 * MOST_DEPTH) return emit('"[Too deep]"');

    const { of, holder, names, length } = shape;
    const inner = `${indent}  `;
    let separator = "\n";
    setAdd(ancestors, of);
    emit(names ? "{" : "[");
    for (let index = 0; index < length; index++) {
      const member = shapeAt(holder, names ? names[index] : index);
      if (member === undefined && names) continue;
      emit(names ? `${separator}${inner}${quote(names[index])}: ` : separator + inner);
      write(member ?? "null", inner);
      separator = ",\n";
    }
    if (separator !== "\n") emit(`\n${indent}`);
    emit(names ? "}" : "]");
    setDelete(ancestors, of);
  }

  write(shapeAt({ "": root }, "") ?? "undefined", "");
  return text;
}

/** A shape is finished JSON, or a `list` or `record` still to be written, or undefined. */
function shapeAt(holder, key) {
  try {
    const value = holder[key];
    if (isWindow(value)) return '"[Window]"';
    if (!hasIntendedToJSON(value)) return shapeOf(value);
    const replacement = value.toJSON(`${key}`);
    // The original stands for its replacement, so that a cycle through toJSON is seen.
    const shape = shapeOf(replacement);
    return typeof shape === "object" ? { ...shape, of: value } : shape;
  } catch (thrown) {
    return quote(`[Thrown: ${headline(thrown)}]`);
  }
}

/** A date's toJSON counts, and a class's. One that a library gave to every array does not. */
function hasIntendedToJSON(value) {
  if (typeof value !== "object" || value === null) return false;
  for (let owner = value; owner !== null; owner = getPrototypeOf(owner)) {
    if (setHas(SHARED_PROTOTYPES, owner)) return false;
    if (getOwnPropertyDescriptor(owner, "toJSON")) return typeof value.toJSON === "function";
  }
  return false;
}

const SHARED_PROTOTYPES = new Set(
  [Object, Array, Map, Set, Error, RegExp, String, Number, Boolean].map((type) => type.prototype),
);

function shapeOf(value) {
  switch (typeof value) {
    case "undefined":
      return undefined;
    case "number":
      return quote(isFinite(value) ? value : `${value}`);
    case "bigint":
      return `"${value}n"`;
    case "symbol":
      return quote(String(value));
    case "function":
      return quote(value.name ? `[Function ${value.name}]` : "[Function]");
    case "object":
      return value === null ? "null" : shapeOfObject(value);
    default:
      return quote(value);
  }
}

function shapeOfObject(value) {
  if (isArray(value)) return list(value);
  if (getPrototypeOf(value) === PLAIN_OBJECT) return record(value);
  if (isError(value)) return quote(describeError(value));
  if (isNode(value)) return quote(describeNode(value));

  const tag = slice(tagOf(value), "[object ".length, -1);
  switch (tag) {
    case "Map":
    case "Set":
      return record({ [`[${tag}]`]: membersOf(value, tag) }, value);
    case "NodeList":
    case "HTMLCollection":
    case "DOMTokenList":
      return list(value);
    case "String":
    case "Number":
    case "Boolean":
    case "BigInt":
      return shapeOf(value.valueOf());
    case "RegExp":
      return quote(String(value));
    case "ArrayBuffer":
    case "DataView":
      return quote(`[${tag} of ${value.byteLength} bytes]`);
  }
  if (isView(value)) return list(value);
  // The likes of a Promise or a Response keep all they have out of sight.
  return tag !== "Object" && keys(value).length === 0 ? quote(`[${tag}]`) : record(value);
}

function list(holder) {
  return { of: holder, holder, names: null, length: holder.length };
}

function record(holder, of = holder) {
  const names = keys(holder);
  return { of, holder, names, length: names.length };
}

function membersOf(collection, tag) {
  const members = [];
  const add = (member) => (members[members.length] = member);
  if (tag === "Map") forEachOfMap(collection, (item, key) => add([key, item]));
  else forEachOfSet(collection, add);
  return members;
}

/** Asks only what a window of another origin lets us ask. */
function isWindow(value) {
  return typeof value === "object" && value !== null && value.window === value;
}

function isNode(value) {
  // The getter knows the nodes of other frames too, but throwing is too slow for every object.
  if (!inherits(NODE, value) && !("nodeType" in value)) return false;
  try {
    return nodeType(value) > 0;
  } catch {
    return false;
  }
}

function describeNode(node) {
  const ELEMENT = 1;
  const whole =
    nodeType(node) === ELEMENT
      ? outerHTML(node)
      : `[${node.nodeName} ${node.URL ?? node.textContent ?? ""}]`;
  return whole.length > MOST_MARKUP ? `${slice(whole, 0, MOST_MARKUP)}…` : whole;
}
