/** The examples of docs/deployment.md, as they stand on the page. */
import { readFileSync } from 'node:fs'

const page = readFileSync(new URL('../../docs/deployment.md', import.meta.url), 'utf8')

/** The first block of that language under the heading, with the given texts replaced. */
export function example(heading: string, language: string, changes: Record<string, string> = {}): string {
  const [, block] = new RegExp(`^## ${heading}\\n[^]*?^\`\`\`${language}\\n([^]*?)^\`\`\``, 'm').exec(page)!
  return Object.entries(changes).reduce((text, [from, to]) => {
    if (!text.includes(from)) throw new Error(`the example no longer has ${from}`)
    return text.replaceAll(from, to)
  }, block!)
}
