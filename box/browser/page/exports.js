// What Python calls; every answer is a string.
// The page can see it too, and gains nothing: it holds no power of its own.

/** Until its document is admitted, a function does nothing and answers undefined. */
function onceAdmitted(action) {
  return (...parameters) => (admitted ? apply(action, undefined, parameters) : undefined);
}

Object.defineProperty(window, "__tentbox", {
  value: Object.freeze({
    admit,
    ping: onceAdmitted(() => "done"),
    runExpression: onceAdmitted(runExpression),
    runBody: onceAdmitted(runBody),
    furnish: onceAdmitted(furnish),
    retire: onceAdmitted(retire),
    makeWay,
    insertFrame: onceAdmitted(insertFrame),
    removeFrame: onceAdmitted(removeFrame),
    resized: onceAdmitted(resized),
    painted: onceAdmitted(painted),
    go: onceAdmitted(go),
    aim: onceAdmitted(aim),
    underPointer: onceAdmitted(underPointer),
    prepareToFill: onceAdmitted(prepareToFill),
    prepareToPress: onceAdmitted(prepareToPress),
    settle: onceAdmitted(settle),
  }),
});
