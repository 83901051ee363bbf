/** The settings in force. Every part reads them from objects that a save updates in place. */
import { isDeepStrictEqual } from 'node:util'
import { isMapping } from '../common/json.ts'
import type { Config } from './config.ts'

type Stop = () => void

export class Settings {
  /** This object and its sections keep their identity. A value inside a section is replaced only when it changes. */
  readonly config: Config
  readonly #views: (() => void)[] = []
  readonly #listeners = new Set<() => void>()

  constructor(config: Config) {
    this.config = structuredClone(config)
  }

  /** Selects the settings that one part needs. The returned object is updated in place, like `config`. */
  view<View extends object>(select: (config: Config) => View): View {
    const view = select(this.config)
    this.#views.push(() => Object.assign(view, select(this.config)))
    return view
  }

  /** Calls `listener` after each save, once all views are up to date. */
  onChange(listener: () => void): void {
    this.#listeners.add(listener)
  }

  /** Runs `start` now, and again whenever the selected value changes, after stopping what it started before. */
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

  /** Applies new settings synchronously, so no other code ever sees half of a change. */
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
