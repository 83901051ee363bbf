/** Caches a value that is built from settings. `build` runs again only when what `read` returns has been replaced. */
export function derived<Source, Result>(read: () => Source, build: (source: Source) => Result): () => Result {
  let last: { readonly source: Source; readonly result: Result } | undefined
  return () => {
    const source = read()
    if (!last || !isSame(last.source, source)) last = { source, result: build(source) }
    return last.result
  }
}

function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true
  return (
    Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, at) => item === b[at])
  )
}
