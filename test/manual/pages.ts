/** The manual's pages, read as Markdown. */
import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import GithubSlugger from 'github-slugger'
import { marked, type Token } from 'marked'
import { packageRoot } from '../../src/common/package.ts'

export interface Block {
  /** The anchor of the heading above it. */
  readonly section: string
  readonly language: string
  /** Marked ` ```text output `: it shows what the block before it prints. */
  readonly isOutput: boolean
  readonly text: string
  /** The comment just above it, which says why the examples' test leaves it out. */
  readonly exemption?: string
}

export interface Page {
  /** From the repository's root. */
  readonly path: string
  readonly anchors: string[]
  readonly links: string[]
  readonly blocks: Block[]
}

export const EXEMPTION = /^<!-- (?:run by (test\/\S+)|not run: .+) -->/

export const PAGES = globSync(['*.md', 'docs/*.md'], { cwd: packageRoot }).sort().map(readPage)

export function readPage(path: string): Page {
  const page: Page = { path, anchors: [], links: [], blocks: [] }
  const slugger = new GithubSlugger()
  let previous: Token | undefined
  void marked.walkTokens(marked.lexer(readFileSync(join(packageRoot, path), 'utf8')), (token) => {
    if (token.type === 'heading') page.anchors.push(slugger.slug(token.text))
    if (token.type === 'link' || token.type === 'image') page.links.push(token.href)
    if (token.type === 'code') {
      const [language = '', mark] = (token.lang ?? '').split(' ')
      const exemption = previous?.type === 'html' ? EXEMPTION.exec(previous.raw.trim())?.[0] : undefined
      const section = page.anchors.at(-1)!
      page.blocks.push({ section, language, isOutput: mark === 'output', text: `${token.text}\n`, exemption })
    }
    if (token.type !== 'space') previous = token
  })
  return page
}

/** The first block of that language at a place such as `docs/deployment.md#nginx`, with the given texts replaced. */
export function example(place: string, language: string, changes: Record<string, string> = {}): string {
  const [path, section] = place.split('#')
  const block = readPage(path!).blocks.find((each) => each.section === section && each.language === language)
  if (!block) throw new Error(`${place} has no ${language} block`)
  return Object.entries(changes).reduce((text, [from, to]) => {
    if (!text.includes(from)) throw new Error(`the example at ${place} no longer has ${from}`)
    return text.replaceAll(from, to)
  }, block.text)
}
