/** An agent's text as Markdown. Whoever wrote the prompt can steer that text, so it may neither run nor fetch anything. */
import markdownIt, { type Token } from 'markdown-it'
import { memo } from 'react'
import { Code } from './text.tsx'
import { isSafeLink } from './safe-link.ts'

const parser = markdownIt({ html: false, linkify: true, breaks: true })
const { renderer, utils } = parser

// Left on, a file name such as `setup.py` would become a link to a site of that name.
parser.linkify.set({ fuzzyLink: false })
parser.validateLink = isSafeLink

renderer.rules.link_open = (tokens, index, options) => {
  const link = tokens[index]!
  link.attrSet('target', '_blank')
  link.attrSet('rel', 'noopener noreferrer')
  link.attrSet('title', link.attrGet('href') ?? '')
  return renderer.renderToken(tokens, index, options)
}

// To a screen reader, the text's headings belong under the task's title, which is of level 3.
renderer.rules.heading_open = (tokens, index, options) => {
  const heading = tokens[index]!
  heading.attrSet('aria-level', String(Math.min(Number(heading.tag.slice(1)) + 3, 6)))
  return renderer.renderToken(tokens, index, options)
}

// Loading an image would tell its server whatever the agent has put in the address. So it is shown as a link.
renderer.rules.image = (tokens, index) => {
  const image = tokens[index]!
  const address = utils.escapeHtml(String(image.attrGet('src') ?? ''))
  const text = utils.escapeHtml(image.content) || address
  return `<a class="image" href="${address}" title="${address}" target="_blank" rel="noopener noreferrer">${text}</a>`
}

/** Each block is an element of its own, so a text that grows leaves its earlier blocks, and a selection in them, alone. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      {blocksOf(parser.parse(text, {})).map((block, index) =>
        block[0]?.type === 'fence' ? (
          <Code key={index} text={block[0].content.replace(/\n$/, '')} />
        ) : (
          <Block key={index} html={renderer.render(block, parser.options, {})} />
        ),
      )}
    </div>
  )
})

const Block = memo(function Block({ html }: { html: string }) {
  return <div dangerouslySetInnerHTML={{ __html: html }} />
})

function blocksOf(tokens: readonly Token[]): Token[][] {
  const blocks: Token[][] = []
  for (const token of tokens) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([])
    blocks.at(-1)?.push(token)
  }
  return blocks
}
