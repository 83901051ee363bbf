/** Prints a line each time that dsh goes through the directories of all its sessions. */
export const inject = ['sessionPersistence']

export function apply({ sessionPersistence: storage }: any) {
  const { listProjectDirs } = Object.getPrototypeOf(storage)
  storage.listProjectDirs = function (...args: unknown[]) {
    console.log('scanned the sessions')
    return listProjectDirs.apply(this, args)
  }
}
