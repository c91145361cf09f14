// Paces work that repeats.

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Gives a function that starts `task`. The calls made while that runs share one further run. */
export function oneAtATime(task, signal) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted && !signal.aborted) {
        isWanted = false;
        await task();
      }
    } finally {
      isRunning = false;
    }
  };
}
