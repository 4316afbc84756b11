// What was thrown, as plain text.

const MOST_CAUSES = 5;
const FRAME = "\n    at ";

function isError(value) {
  return inherits(ERROR, value) || tagOf(value) === "[object Error]";
}

/** Throws TOO_LARGE, and nothing else. */
function describeThrown(thrown, causesLeft = MOST_CAUSES) {
  try {
    if (isError(thrown)) {
      const cause = causesLeft > 0 ? thrown.cause : undefined;
      if (cause === undefined) return describeError(thrown);
      const because = isError(cause) ? describeThrown(cause, causesLeft - 1) : serialise(cause);
      return `${describeError(thrown)}\nCaused by: ${because}`;
    }
  } catch {
    // Its getters throw, which `serialise` can show.
  }
  return `Error: Uncaught ${serialise(thrown)}`;
}

/** Its stack, under the name and message that it has now: a subclass sets them too late. */
function describeError(error) {
  const heading = headline(error);
  const { stack } = error;
  if (typeof stack !== "string") return heading;

  // The message may itself quote a stack.
  const message = String(error.message);
  const messageAt = indexOf(stack, message);
  let start = indexOf(stack, FRAME, messageAt < 0 ? 0 : messageAt + message.length);
  let frames = "";
  while (start >= 0) {
    const end = indexOf(stack, FRAME, start + 1);
    const frame = slice(stack, start, end < 0 ? stack.length : end);
    if (indexOf(frame, "tentbox-kit") < 0) frames += frame;
    start = end;
  }
  return heading + frames;
}

function headline(thrown) {
  try {
    if (!isError(thrown)) return String(thrown);
    return thrown.message ? `${thrown.name}: ${thrown.message}` : String(thrown.name);
  } catch {
    return "Error";
  }
}
