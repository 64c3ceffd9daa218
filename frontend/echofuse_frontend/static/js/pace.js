// How often a page asks whether work has finished.

const SHORTEST_PAUSE_MS = 100;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** An eighth of the time since `started`, so that short work shows at once and long work costs the server little. */
export function pauseAfter(started, longestMs = 1000) {
  return Math.min(Math.max((performance.now() - started) / 8, SHORTEST_PAUSE_MS), longestMs);
}
