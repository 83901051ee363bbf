/** Hands its items to one handler, one at a time and in order. */
export class Mailbox<Item> {
  readonly #items: Item[] = []
  readonly #handle: (item: Item) => Promise<void>
  readonly #onEmpty: () => void
  #isBusy = true

  /** Nothing is handled until `ready` resolves. `handle` must not reject. */
  constructor(ready: Promise<void>, handle: (item: Item) => Promise<void>, onEmpty: () => void) {
    this.#handle = handle
    this.#onEmpty = onEmpty
    void ready.then(() => this.#drain())
  }

  get isBusy(): boolean {
    return this.#isBusy
  }

  push(item: Item): void {
    this.#items.push(item)
    this.#wake()
  }

  pushFirst(item: Item): void {
    this.#items.unshift(item)
    this.#wake()
  }

  #wake(): void {
    if (this.#isBusy) return
    this.#isBusy = true
    queueMicrotask(() => void this.#drain())
  }

  async #drain(): Promise<void> {
    for (let item = this.#items.shift(); item; item = this.#items.shift()) await this.#handle(item)
    this.#isBusy = false
    this.#onEmpty()
  }
}
