// The output's frame, in the playground.

// Left out: navigating the top page, dialogs and pop-ups. So `confirm` answers false and
// `window.open` null at once, and `beforeunload` holds nothing up.
const SANDBOX = "allow-scripts allow-same-origin allow-forms allow-pointer-lock";

/** Always a new element: one whose page spins would never follow a new `src`. */
function insertFrame(url) {
  const frame = document.createElement("iframe");
  frame.title = "Output";
  frame.sandbox = SANDBOX;
  frame.src = url;
  holder().replaceChildren(frame);
  return "done";
}

function removeFrame() {
  holder().replaceChildren();
  return "done";
}

/** An `io` eval may have removed it. */
function holder() {
  const found = document.getElementById("output");
  if (found) return found;
  const made = document.createElement("main");
  made.id = "output";
  return (document.body ?? document.documentElement).appendChild(made);
}
