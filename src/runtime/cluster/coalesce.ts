/**
 * Returns a function that schedules `work`. One run is under way at a time, and all the calls during it share the next.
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
