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
  /** The word after the language. `output` is what the block before prints, and `continued` goes on with its script. */
  readonly mark?: string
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

function readPage(path: string): Page {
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
      page.blocks.push({ section, language, mark, text: `${token.text}\n`, exemption })
    }
    if (token.type !== 'space') previous = token
  })
  return page
}

/**
 * The first block at a place such as `docs/deployment.md#nginx`, with the given texts replaced.
 * `kind` is what follows its opening fence: the language, and any mark.
 */
export function example(place: string, kind: string, changes: Record<string, string> = {}): string {
  const [[path, section], [language, mark]] = [place.split('#'), kind.split(' ')]
  const block = readPage(path!).blocks.find(
    (each) => each.section === section && each.language === language && each.mark === mark,
  )
  if (!block) throw new Error(`${place} has no ${kind} block`)
  return Object.entries(changes).reduce((text, [from, to]) => {
    if (!text.includes(from)) throw new Error(`the example at ${place} no longer has ${from}`)
    return text.replaceAll(from, to)
  }, block.text)
}
