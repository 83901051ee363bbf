/** Changes a method of a service of dsh's page, which has no event by which a plugin could have a say. Returns the undo. */
export function wrapMethod<Name extends string, Service extends Record<Name, (...args: never[]) => unknown>>(
  service: Service,
  name: Name,
  wrap: (original: Service[Name]) => Service[Name],
): () => void {
  const original = service[name]
  service[name] = wrap(original.bind(service) as Service[Name])
  return () => void (service[name] = original)
}
