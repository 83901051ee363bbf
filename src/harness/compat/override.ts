/** Changes one method of a service of dsh's, where dsh has no event by which a plugin could have a say. */
import type { Context } from '@deepseek-ai/cordis'

/** The change holds whenever the service is loaded, until the plugin is unloaded. `change` is asked at each call. */
export function override<Name extends keyof Context & string, Method extends keyof Context[Name]>(
  ctx: Context,
  name: Name,
  method: Method,
  change: (original: Context[Name][Method]) => Context[Name][Method],
): void {
  type Call = (...args: unknown[]) => unknown
  ctx.inject([name], (inner) => {
    const service = inner[name] as object
    const original = Reflect.get(Object.getPrototypeOf(service) as object, method) as Call
    inner.effect(() => {
      // Cordis gives each caller a `this` of its own.
      Reflect.set(service, method, function (this: object, ...args: unknown[]) {
        return (change(original.bind(this) as Context[Name][Method]) as Call)(...args)
      })
      return () => void Reflect.deleteProperty(service, method)
    })
  })
}
