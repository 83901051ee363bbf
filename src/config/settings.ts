/** The settings in force. Every part reads them from objects that a save updates in place. */
import { isDeepStrictEqual } from 'node:util'
import { isMapping } from '../common/json.ts'
import type { Config } from './config.ts'

type Stop = () => void

export class Settings {
  /** It and its sections stay the same objects. Any value inside them is replaced if, and only if, it changes. */
  readonly config: Config
  readonly #views: (() => void)[] = []
  readonly #listeners = new Set<() => void>()

  constructor(config: Config) {
    this.config = structuredClone(config)
  }

  /** The settings in the shape that a part takes, kept up to date like `config`. */
  view<View extends object>(select: (config: Config) => View): View {
    const view = select(this.config)
    this.#views.push(() => Object.assign(view, select(this.config)))
    return view
  }

  /** For a part that has to act on a change. All views are up to date by then. */
  onChange(listener: () => void): void {
    this.#listeners.add(listener)
  }

  /** Starts something for a setting's value, and anew for each later one. Both functions return a way to stop it. */
  follow<Value>(select: (config: Config) => Value, start: (value: Value) => Stop | undefined): Stop {
    let value = select(this.config)
    let stop = start(value)
    const listener = () => {
      if (isDeepStrictEqual(select(this.config), value)) return
      stop?.()
      stop = start((value = select(this.config)))
    }
    this.#listeners.add(listener)
    return () => {
      if (this.#listeners.delete(listener)) stop?.()
    }
  }

  /** All at once: nothing else runs between the first value and the last listener. */
  replace(config: Config): void {
    const current: Record<string, unknown> = this.config
    for (const [name, next] of Object.entries(structuredClone(config))) {
      const section = current[name]
      if (isMapping(section) && isMapping(next)) update(section, next)
      else update(current, { [name]: next })
    }
    for (const listener of [...this.#views, ...this.#listeners]) listener()
  }
}

function update(target: Record<string, unknown>, values: Record<string, unknown>): void {
  for (const [key, value] of Object.entries(values)) {
    if (!isDeepStrictEqual(target[key], value)) target[key] = value
  }
}
