// Decides when a document is ready for evals.

// How long a parsed document may wait for an image or a top-level await, and then for a lull.
const PATIENCE_MS = 2000;
const BUSY_MS = 500;
const GATEWAY_ERRORS = new Set([502, 503, 504]);
const MOST_EXCERPT = 300;

const status = performance.getEntriesByType("navigation")[0]?.responseStatus;

// Our listeners come first, so the page cannot keep these events from them. `window.stop()` skips
// DOMContentLoaded and load, but still completes the document.
const loaded = new Promise((resolve) => {
  listen(window, "readystatechange", () => document.readyState === "complete" && resolve(), true);
});
const parsed = new Promise((resolve) => {
  listen(window, "DOMContentLoaded", () => resolve(), true);
  loaded.then(resolve);
});

let settling = null;
let admitted = false;
let isRetired = false;

// Chromium holds calls back during a navigation, but one can overtake the news that it has begun.
// So a document that may be leaving takes no eval until it has turned out to stay.
let staying = null;

listen(navigation, "navigate", (event) => {
  if (isRetired) event.stopImmediatePropagation(); // A router would take the navigation over.
  if (event.destination.sameDocument || event.downloadRequest !== null) return;
  expectToLeave();
});

/** For a new version. From now on this document takes no eval, and reports nothing. */
function retire() {
  sendReports();
  admitted = false;
  isRetired = true;
  return "done";
}

/** Answers only if the navigation is called off. Otherwise the next document ends the call. */
function makeWay(url) {
  return new Promise((resolve) => {
    // Chromium would hand the state on to the next document. And a page that is sent to its own
    // address only scrolls, if that has a fragment.
    const fragment = indexOf(url, "#");
    replaceState(history, null, "", fragment < 0 ? null : `${slice(url, 0, fragment)}?`);
    location.replace(url);
    listen(navigation, "navigateerror", () => resolve("stayed"));
    listen(navigation, "currententrychange", () => resolve("stayed"));
  });
}

function expectToLeave() {
  admitted = false;
  const calledOff = new Promise((resolve) => {
    listen(navigation, "navigateerror", () => resolve(), { once: true });
    listen(navigation, "currententrychange", () => resolve(), { once: true });
  });
  // An answer of 204 ends a navigation without any event.
  staying = atMost(PATIENCE_MS, calledOff);
}

// A step through the history shows no sign of itself until Chromium has looked the entry up.
announceSteps(History.prototype, "back", () => -1);
announceSteps(History.prototype, "forward", () => 1);
announceSteps(History.prototype, "go", (steps) => steps | 0);
announceSteps(Navigation.prototype, "back", () => -1);
announceSteps(Navigation.prototype, "forward", () => 1);
announceSteps(Navigation.prototype, "traverseTo", (key) => {
  return navigation.entries().findIndex((entry) => entry.key === key) - currentIndex();
});

function announceSteps(prototype, name, stepsOf) {
  prototype[name] = new Proxy(prototype[name], {
    apply(method, object, parameters) {
      const steps = stepsOf(parameters[0]);
      if (steps !== 0 && navigation.entries()[currentIndex() + steps]) expectToLeave();
      return apply(method, object, parameters);
    },
  });
}

function currentIndex() {
  return navigation.currentEntry?.index ?? 0;
}

// A form begins to navigate only a task after it is submitted.
listen(window, "formdata", () => (admitted = false), true);

/** Answers "ready" once the document is ready, or else the reason why it never will be. */
async function admit(origin) {
  if (location.origin !== origin) return "the page could not be loaded, or left the workspace";
  await parsed;
  if (setHas(GATEWAY_ERRORS, status)) {
    const excerpt = slice(document.body?.innerText ?? "", 0, MOST_EXCERPT);
    return `${location.href} answered ${status}: ${quote(excerpt)}`;
  }
  await (settling ??= atMost(PATIENCE_MS, loadedAndRun()));
  await lull();
  if (staying) {
    await staying;
    await lull();
  }
  if (isRetired) return "the page did not make way for the new version";
  admitted = true;
  return "ready";
}

/** Ends once no other task waits, such as React's render and the effects after it. */
function lull() {
  return atMost(BUSY_MS, postTask(() => {}, { priority: "background" }));
}

async function loadedAndRun() {
  await loaded;
  // `load` does not wait for a top-level await, but importing the same module again does.
  const scripts = document.querySelectorAll("script[type=module][src]");
  for (let index = 0; index < scripts.length; index++) {
    try {
      await import(scripts[index].src);
    } catch {
      // A page that throws while it loads still answers.
    }
  }
}

/** Ends when `work` does, whether or not that fails, or when the time is up. */
function atMost(milliseconds, work) {
  return new Promise(async (resolve) => {
    setTimeout(resolve, milliseconds);
    try {
      await work;
    } catch {
      // The page has broken something that the work needed. It gets its evals all the same.
    }
    resolve();
  });
}
