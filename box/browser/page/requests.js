// Compiles and runs a request. An answer is one string, as an object would be open to a page's
// `Object.prototype.then`: "bare", "body", "large", "value:…" or "error:…". "leaving:" comes before
// it if the request has begun a navigation, so that the next one is not sent into the old document.
//
// CDP lifts the page's Content-Security-Policy only until the call first awaits, so all compiling
// comes before that.

// On the request's own first line, so that lines in stacks are the request's.
const STRICT = '"use strict";';
const OPENING = `(async function(){${STRICT}`;
// Equally long, so that thrown.js can take what we add off the first line's columns.
const RETURN = "return(";
const NO_RETURN = "       ";
const ADDED_COLUMNS = OPENING.length + RETURN.length;

// An eval that waits for something which can never happen would be collected, and CDP would fail.
const running = new Set();

/** Runs `source` if it is one expression. Otherwise answers "body", or throws its SyntaxError. */
function runExpression(source, file) {
  if (isBare()) return "bare";
  if (isExpression(source)) return run(`${RETURN}${source}\n)`, file);
  compile(source);
  return "body";
}

/** Runs a body, returning the statement at `offset` unless that is null. */
function runBody(source, file, offset) {
  if (offset !== null) {
    const returning = `${slice(source, 0, offset)};return ${slice(source, offset)}`;
    if (compiles(returning)) return run(NO_RETURN + returning, file);
  }
  return run(NO_RETURN + source, file);
}

/** `1), (2` compiles between parentheses, but no source can close both kinds of bracket. */
function isExpression(source) {
  return compiles(`(${source}\n)`) && compiles(`[${source}\n]`);
}

/** Runs nothing. Unlike a wrapper, the constructor refuses a body that closes its function. */
function compile(body) {
  new AsyncFunction(STRICT + body);
}

function compiles(body) {
  try {
    compile(body);
    return true;
  } catch {
    return false;
  }
}

function run(body, file) {
  const request = globalEval(`${OPENING}${body}\n})\n//# sourceURL=${file}`);
  const token = { __proto__: null };
  setAdd(running, token);
  return (token.answer = answer(request, token));
}

async function answer(request, token) {
  let outcome;
  try {
    outcome = `value:${serialise(await request())}`;
  } catch (thrown) {
    outcome = thrown === TOO_LARGE ? "large" : answerThrown(thrown);
  }
  setDelete(running, token);
  return conclude(outcome);
}

/** What was logged goes ahead of the answer. */
function conclude(outcome) {
  sendReports();
  return admitted ? outcome : `leaving:${outcome}`;
}

function answerThrown(thrown) {
  try {
    const text = describeThrown(thrown);
    return text.length > MOST_UNITS ? "large" : `error:${text}`;
  } catch {
    return "large";
  }
}
