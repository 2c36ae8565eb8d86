// Follows what an action sets going, so that the visitor waits for that and not for a length of time.
((kit) => {
  const DEEPEST = 8; // A longer chain of timers is a loop, such as a clock.
  const LONGEST_MS = { frame: 1500, interval: 4000 };
  const realNow = performance.now.bind(performance);
  const now = () => performance.timeOrigin + realNow();
  const pending = new Map();
  const marks = {};
  const repeats = new Map();
  let running = null;
  let skipped = 0;

  /** A job inherits `origin` from the one that set it, so a loop from before the action is never taken for its effect.
   * `due` adds up the delays that were asked for, which unlike elapsed time do not depend on the machine. */
  const job = (kind, delay, work) => {
    const from = running ?? { origin: now(), due: 0, depth: 0 };
    const source = kind === "timeout" && !running ? String(work).slice(0, 200) : null;
    const depth = repeats.get(source) >= 3 ? Infinity : from.depth + (kind === "timeout");
    const animates = kind === "frame" || (kind === "interval" && !(delay > 50));
    return { kind, source, depth, animates, origin: from.origin, due: from.due + (+delay || 0) };
  };

  // Code that awaited the timer resumes a few microtasks after it.
  const release = (mine, hops) =>
    queueMicrotask(() => (hops ? release(mine, hops - 1) : running === mine && (running = null)));

  const follow = (set, clear, kind) => {
    const key = (id) => (kind === "frame" ? -id : id);
    window[set] = new Proxy(window[set], {
      apply(schedule, _, [work, delay, ...rest]) {
        if (typeof work !== "function") return schedule.call(window, work, delay);
        const mine = job(kind, kind === "frame" ? 16 : delay, work);
        const run = (...given) => {
          if (kind === "interval") mine.due += Math.max(+delay || 0, 4);
          else pending.delete(key(id));
          if (mine.source) repeats.set(mine.source, (repeats.get(mine.source) ?? 0) + 1);
          running = mine;
          try {
            work.apply(window, kind === "frame" ? [given[0] + skipped] : given);
          } finally {
            release(mine, 8);
          }
        };
        const id = schedule.call(window, run, delay, ...rest);
        pending.set(key(id), mine);
        return id;
      },
    });
    window[clear] = new Proxy(window[clear], {
      apply(cancel, _, [id]) {
        pending.delete(key(id));
        cancel.call(window, id);
      },
    });
  };
  follow("setTimeout", "clearTimeout", "timeout");
  follow("setInterval", "clearInterval", "interval");
  follow("requestAnimationFrame", "cancelAnimationFrame", "frame");

  const begin = (kind) => {
    const mine = { ...job(kind, 0), due: 0 };
    pending.set(mine, mine);
    return () => pending.delete(mine);
  };
  const before = (owner, name, note) => {
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, given) => (note(self), Reflect.apply(original, self, given)),
    });
  };
  window.fetch = new Proxy(window.fetch, {
    apply: (send, _, given) => send.apply(window, given).finally(begin("request")),
  });
  before(XMLHttpRequest.prototype, "send", (request) => request.addEventListener("loadend", begin("request")));

  // A beacon's end shows only in the page's timings, and not at all if it was blocked.
  const beacons = [];
  before(Navigator.prototype, "sendBeacon", () => kit.sleep(5000).then(beacons[beacons.push(begin("request")) - 1]));
  new PerformanceObserver((timings) =>
    timings.getEntries().forEach((one) => one.initiatorType === "beacon" && beacons.shift()?.()),
  ).observe({ type: "resource" });

  // These have no end that the page can see. The request normally arrives long before they lapse.
  const departure = () => kit.sleep(2000).then(begin("departure"));
  const opensTab = (form) => form.target === "_blank" && departure();
  before(window, "open", departure);
  before(HTMLFormElement.prototype, "submit", opensTab);
  addEventListener("submit", (event) => event.defaultPrevented || opensTab(event.target));
  window.navigation?.addEventListener("navigate", ({ destination, downloadRequest }) => {
    if (destination.url.startsWith("mailto:")) kit.openedMail = true;
    else if (/^http/.test(destination.url) && !destination.sameDocument && downloadRequest === null) {
      kit.sleep(3000).then(begin("navigation"));
    }
  });

  performance.now = () => realNow() + skipped;
  const realDate = Date.now;
  Date.now = () => realDate() + skipped;
  window.Date = new Proxy(Date, {
    construct: (type, given, made) => Reflect.construct(type, given.length ? given : [realDate() + skipped], made),
  });

  const kits = (view = window) => {
    try {
      return [view.__evalyard, ...Array.from({ length: view.length }, (_, at) => kits(view[at])).flat()].filter(
        Boolean,
      );
    } catch {
      return []; // Another origin's frame.
    }
  };

  kit.ownSkip = (ms) => void (skipped += ms);
  /** Moves the page's clock on by the time that a person would have taken. Pages ignore what is done too quickly. */
  kit.linger = (ms) => kits().forEach((one) => one.ownSkip?.(ms));

  kit.mark = (name = "action") => {
    marks[name] = now();
    repeats.clear();
  };

  kit.ownWork = (from, { horizon, since, final }) =>
    [...pending.values()].some(({ kind, origin, due, depth, animates }) => {
      if (origin < from || (from && origin > from + horizon + 3000)) return false;
      if (kind === "request") return final || now() - origin < 5000;
      if (kind === "departure") return final;
      // Before the page is blamed, what a script has only begun to animate gets to finish, as a fading preloader does.
      if (final && animates && since !== "action") return due <= LONGEST_MS.frame;
      if (since !== "action" && kind !== "navigation") return kind === "timeout" && depth <= 2 && due <= horizon;
      return depth <= DEEPEST && due <= Math.min(horizon, LONGEST_MS[kind] ?? horizon);
    });

  /** Whether, a frame from now, anything set going since the mark is still to come within `horizon` ms of it. */
  kit.busy = async (wait) => {
    const top = scrollY;
    kit.finishAnimations();
    await kit.painted();
    const arriving =
      document.readyState === "loading" || document.querySelector("meta[http-equiv=refresh][content^='0;']");
    return !!arriving || top !== scrollY || kits().some((one) => one.ownWork?.(marks[wait.since] ?? 0, wait));
  };

  /** A mask may move the cursor a moment after the focus or a key, which is sooner than a person's next key. */
  kit.readyForKey = async () => {
    const busy = () => kits().some((one) => one.ownWork?.(marks.action ?? 0, { horizon: 60, since: "action" }));
    for (let turns = 0; turns < 20 && busy(); turns++) await kit.sleep(10);
    kit.mark();
  };

  /** Notes what shows now, and gives a function that lists what has appeared since. */
  kit.watch = () => {
    const shown = new WeakSet(kit.all().filter(kit.shown));
    return () => kit.all().filter((one) => !shown.has(one) && kit.inView(one));
  };
})(window.__evalyard);
