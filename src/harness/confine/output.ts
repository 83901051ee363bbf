/** One output stream of a sandboxed command. The model gets its end, and the rest is spilled. */
import type { Readable } from 'node:stream'
import type { CollectedOutput } from '@deepseek-ai/dsh-shell'
import type { Spill, SpillFile } from '../../workspaces/spill.ts'

/** stdout and stderr together then stay under the size at which dsh would spill the result a second time. */
const MAX_SHOWN_LENGTH = 20_000

export class CommandOutput {
  readonly #spill: Spill
  readonly #label: string
  #unread = ''
  #isTruncated = false
  /** The spill file. It is `null` if it could not be written, and the output is then only truncated. */
  #file: SpillFile | null | undefined

  constructor(spill: Spill, label: string) {
    this.#spill = spill
    this.#label = label
  }

  async collect(stream: Readable): Promise<void> {
    await using opened = new AsyncDisposableStack()
    for await (const chunk of stream.setEncoding('utf8') as AsyncIterable<string>) {
      const overflows = this.#unread.length + chunk.length > MAX_SHOWN_LENGTH
      if (overflows && this.#file === undefined) {
        this.#file = opened.use(await this.#spill.create(this.#label).catch(() => null))
        await this.#keep(this.#unread)
      }
      await this.#keep(chunk)
      this.add(chunk)
    }
  }

  add(text: string): void {
    this.#isTruncated ||= this.#unread.length + text.length > MAX_SHOWN_LENGTH
    this.#unread = (this.#unread + text).slice(-MAX_SHOWN_LENGTH)
  }

  /** Returns the output that has arrived since the last call. */
  take(): CollectedOutput {
    const output = { text: this.#unread, truncated: this.#isTruncated, spillPath: this.#file?.path }
    this.#unread = ''
    this.#isTruncated = false
    return output
  }

  async #keep(text: string): Promise<void> {
    await this.#file?.append(text).catch(() => (this.#file = null))
  }
}
