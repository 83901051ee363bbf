/** A way in for work. It is built before the node starts, so that it can take on the deliveries that recovery finds. */
export interface Door<Status = unknown> {
  /** What the log calls the door. */
  readonly title: string
  /** Called once the node has tried to recover. Resolves to the door's address, unless the settings turn it off. */
  open(): Promise<string | undefined>
  /** What an operator is shown of the door. */
  status(): Status
  /** Called after a save of the settings, so that the door drops whatever it derived from the old ones. */
  settingsChanged?(): void
  close(): Promise<void> | void
}
