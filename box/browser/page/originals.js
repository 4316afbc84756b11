// Built-ins as they were before the page ran, for it may replace any of them. The rest of the kit
// also avoids iterators, which a page can replace too.

const { Error, Promise, Set, String, requestAnimationFrame, setTimeout } = window;
const { apply, getOwnPropertyDescriptor, getPrototypeOf } = Reflect;
const { keys } = Object;
const { isArray } = Array;
const { isView } = ArrayBuffer;
const { isFinite } = Number;
const { now } = Date;
const { captureStackTrace } = Error;
const { stringify: quote } = JSON;
const globalEval = eval;
const AsyncFunction = (async () => {}).constructor;

/** Turns `object.method(…)` into `method(object, …)`. */
function detach(method) {
  return (object, ...rest) => apply(method, object, rest);
}

function getter(type, name) {
  return detach(getOwnPropertyDescriptor(type.prototype, name).get);
}

const slice = detach(String.prototype.slice);
const indexOf = detach(String.prototype.indexOf);
const tagOf = detach(Object.prototype.toString);
const inherits = detach(Object.prototype.isPrototypeOf);
const listen = detach(EventTarget.prototype.addEventListener);
const forEachOfMap = detach(Map.prototype.forEach);
const forEachOfSet = detach(Set.prototype.forEach);
const setAdd = detach(Set.prototype.add);
const setHas = detach(Set.prototype.has);
const setDelete = detach(Set.prototype.delete);
const replaceState = detach(History.prototype.replaceState);
const nodeType = getter(Node, "nodeType");
const outerHTML = getter(Element, "outerHTML");
const postTask = scheduler.postTask.bind(scheduler);

// The output, or a frame inside it. Every other document is the playground's.
const IN_OUTPUT = window !== top && [...location.ancestorOrigins].at(-1) !== window.origin;

const PLAIN_OBJECT = Object.prototype;
const NODE = Node.prototype;
const ERROR = Error.prototype;
