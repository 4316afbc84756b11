// A box's playground comes bare: its script and styles wait in a template. They cost more than the
// output does, which needs none of them.

let furnishing = null;
let isFurnished = window !== top;

function isBare() {
  return !isFurnished;
}

async function furnish() {
  await (furnishing ??= loadAll(document.querySelector("template#later")));
  isFurnished = true;
  return "done";
}

async function loadAll(template) {
  const parts = template ? [...document.importNode(template.content, true).children] : [];
  const ends = parts.map((part) => new Promise((end) => (part.onload = part.onerror = end)));
  template?.replaceWith(...parts);
  await Promise.all(ends);
}
