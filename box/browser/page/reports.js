// Sends the console's entries to reporter.py, at a pace that cannot swamp the box.
//
// They go as JSON through the real console, which gets a message out even if the page never yields
// again. Each goes at once while the allowance lasts. After that only the latest are kept, and go
// together.

const MOST_WAITING = 200;
const ALLOWANCE = 100;
const RENEWAL_MS = 1000;
// Playwright keeps its last 200 messages.
const MOST_BATCH = 32_000;
const MOST_CALLERS = 4;
const DEEP_STACK = 40;

const transmit = console.debug;

const waiting = { __proto__: null };
let firstWaiting = 0;
let nextWaiting = 0;
let allowance = ALLOWANCE;
let renewedAt = 0;
let isTimerSet = false;

/** `frames` are those of a stack, and tell the entry's place. Returns whether it went at once. */
function report(kind, level, text, frames) {
  if (isRetired) return false;
  waiting[nextWaiting++ % MOST_WAITING] =
    `[${now()},"${kind}","${level}",${quote(cut(text))},${quote(cut(frames))}]`;
  if (nextWaiting - firstWaiting > MOST_WAITING) firstWaiting++;

  if (spendAllowance()) {
    sendReports();
    return true;
  }
  if (!isTimerSet) {
    isTimerSet = true;
    // Not a timer, as a page may clear them all.
    postTask(() => ((isTimerSet = false), sendReports()), { delay: RENEWAL_MS });
  }
  return false;
}

function spendAllowance() {
  const time = now();
  if (time - renewedAt >= RENEWAL_MS || time < renewedAt) {
    renewedAt = time;
    allowance = ALLOWANCE;
  }
  return allowance-- > 0;
}

function sendReports() {
  while (firstWaiting < nextWaiting) {
    let batch = waiting[firstWaiting++ % MOST_WAITING];
    while (firstWaiting < nextWaiting && batch.length < MOST_BATCH) {
      batch += `,${waiting[firstWaiting++ % MOST_WAITING]}`;
    }
    transmit(`[${batch}]`);
  }
}

listen(window, "pagehide", sendReports, true);

/** The stack of the call that is running. */
function currentStack() {
  const { stackTraceLimit } = Error;
  try {
    const holder = { __proto__: null };
    Error.stackTraceLimit = DEEP_STACK;
    captureStackTrace(holder);
    Error.stackTraceLimit = stackTraceLimit;
    return typeof holder.stack === "string" ? holder.stack : "";
  } catch {
    return ""; // The page has frozen Error, or its prepareStackTrace throws.
  }
}

/** The nearest frames that may be the project's. */
function callersIn(stack) {
  let left = MOST_CALLERS;
  const mayBeOurs = (frame) => indexOf(frame, "/node_modules/") < 0 && indexOf(frame, ":") >= 0;
  return framesOf(stack, 0, (frame) => mayBeOurs(frame) && left-- > 0);
}
