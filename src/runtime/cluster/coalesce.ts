/**
 * Returns the function that has `work` done soon. Only one run is under way at a time, and all the calls
 * that come during it share the next.
 */
export function coalesce(work: () => Promise<void>, onError: (error: unknown) => void): () => void {
  let isRunning = false
  let isDue = false
  async function run(): Promise<void> {
    while (isDue) {
      isDue = false
      try {
        await work()
      } catch (error) {
        onError(error)
      }
    }
    isRunning = false
  }
  return () => {
    isDue = true
    if (!isRunning) queueMicrotask(() => void run())
    isRunning = true
  }
}
