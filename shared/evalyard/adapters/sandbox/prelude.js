// Runs before each script. Makes the context deterministic, and yields the function that calls evaluate().
(() => {
  "use strict";

  const NOW = Date.UTC(2000, 0, 1);
  const RealDate = Date;
  RealDate.now = () => NOW;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(NOW).toString(),
    construct: (target, args, subclass) => Reflect.construct(target, args.length ? args : [NOW], subclass),
  });
  globalThis.performance = { now: () => 0, timeOrigin: NOW };

  // Marsaglia's 32-bit xorshift.
  let state = 0x2545f491;
  Math.random = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };

  globalThis.console = new Proxy({}, { get: () => () => {} });

  const { parse, stringify } = JSON;

  // JSON.stringify would write null, which a reader could take for "not given".
  const finite = (key, value) => {
    if ((typeof value === "number" || value instanceof Number) && !Number.isFinite(+value)) {
      throw new TypeError(`${key || "the value"} is ${value}`);
    }
    return value;
  };

  const describe = (error) =>
    error instanceof Error ? `${error}\n${error.stack}` : typeof error === "object" ? stringify(error) : String(error);

  // Notes in `read` each field that is read, however the script names it.
  const { defineProperty, entries } = Object;
  const watched = (ctx, read) => {
    for (let [name, value] of entries(ctx)) {
      defineProperty(ctx, name, { get: () => ((read[name] = true), value), set: (other) => (value = other) });
    }
    return ctx;
  };

  // A step with no name stands for any call that the agent did not report. A script that asks about it has no answer.
  const unanswerable = () => {
    throw new Error("the agent did not report this call");
  };
  const withUnreportedCalls = (ctx) => {
    for (const call of [...(ctx.tool_calls ?? []), ...(ctx.steps ?? [])].filter((one) => one?.name === null)) {
      for (const field of ["name", "arguments", "result", "error"]) defineProperty(call, field, { get: unanswerable });
    }
    return ctx;
  };

  // The function returned gives [state, text, read] as JSON, to be read once no promise has work left.
  return (evaluate, ctx) => {
    let outcome = ["pending", ""];
    const read = {};
    (async () => {
      let stage = "threw";
      try {
        const value = await evaluate(watched(withUnreportedCalls(parse(ctx)), read));
        stage = "unwritable";
        outcome = ["returned", stringify(value, finite) ?? "null"];
      } catch (error) {
        outcome = [stage, "a value that cannot be shown"];
        outcome = [stage, describe(error) ?? outcome[1]];
      }
    })();
    return () => stringify([outcome[0], outcome[1], read]);
  };
})();
