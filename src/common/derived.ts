/** What `build` makes of a setting, built again only once a save has replaced that setting. */
export function derived<Source, Result>(read: () => Source, build: (source: Source) => Result): () => Result {
  let last: { readonly source: Source; readonly result: Result } | undefined
  return () => {
    const source = read()
    if (!last || last.source !== source) last = { source, result: build(source) }
    return last.result
  }
}
