/** Changes one method of a service of dsh's, where dsh has no event by which a plugin could have a say. */
import type { Context } from '@deepseek-ai/cordis'

/** The methods that the plugin overrides, by service. Each is checked for as its service loads. */
export const OVERRIDDEN = {
  fs: ['resolve'],
  skills: ['snapshot', 'get'],
  spillStore: ['saveText'],
  subprocess: ['spawn'],
  systemPrompt: ['assemble'],
} as const

type Overridden = typeof OVERRIDDEN
type Call = (...args: unknown[]) => unknown

/**
 * The method that a service inherits from its class. Only such a method can be shadowed by a property of the service.
 */
export function inheritedMethod(service: object, name: string): Call | undefined {
  const method: unknown = Reflect.get(Object.getPrototypeOf(service) as object, name)
  return typeof method === 'function' ? (method as Call) : undefined
}

/** The change holds whenever the service is loaded, until the plugin is unloaded. `change` is asked at each call. */
export function override<
  Name extends keyof Overridden,
  Method extends Overridden[Name][number] & keyof Context[Name],
>(
  ctx: Context,
  name: Name,
  method: Method,
  change: (original: Context[Name][Method]) => Context[Name][Method],
): void {
  ctx.inject([name], (inner) => {
    const service = inner[name] as object
    const original = inheritedMethod(service, method)
    // The node then opens no agent, and the service is left whole for dsh's own use.
    if (!original) return
    inner.effect(() => {
      // Cordis gives each caller a `this` of its own.
      Reflect.set(service, method, function (this: object, ...args: unknown[]) {
        return (change(original.bind(this) as Context[Name][Method]) as Call)(...args)
      })
      return () => void Reflect.deleteProperty(service, method)
    })
  })
}
