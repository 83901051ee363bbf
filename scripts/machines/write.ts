/** The pictures of docs/machines.md, from the machines. `npm run machines` writes them; a test checks them. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { diagramOf } from './diagram.ts'
import { toMermaid, toSvg } from './render.ts'
import { VIEWS } from './views.ts'

const DOCS = new URL('../../docs/', import.meta.url)

/** Each file, and what it should hold. */
export async function diagramFiles(): Promise<[URL, string][]> {
  const pageFile = new URL('machines.md', DOCS)
  const files: [URL, string][] = []
  let page = readFileSync(pageFile, 'utf8')
  for (const [name, view] of Object.entries(VIEWS)) {
    const diagram = diagramOf(view)
    const place = new RegExp(`(?<=<!-- diagram: ${name} -->\n)[^]*?(?=<!-- end of diagram -->)`)
    if (!place.test(page)) throw new Error(`docs/machines.md has no place for the diagram "${name}"`)
    const blocks = [
      `![State diagram: ${name}](machines/${name}.svg)`,
      '<details><summary>As Mermaid</summary>',
      `\`\`\`mermaid\n${toMermaid(diagram)}\n\`\`\``,
      '</details>',
    ]
    page = page.replace(place, () => `\n${blocks.join('\n\n')}\n\n`)
    files.push([new URL(`machines/${name}.svg`, DOCS), await toSvg(diagram)])
  }
  return [[pageFile, page], ...files]
}

if (import.meta.main) {
  mkdirSync(new URL('machines', DOCS), { recursive: true })
  for (const [file, text] of await diagramFiles()) writeFileSync(file, text)
}
