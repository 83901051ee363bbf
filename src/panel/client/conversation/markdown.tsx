/**
 * An agent's text as Markdown. Whoever wrote the prompt can steer that text, so it may neither run nor fetch anything.
 * The parser's tokens become React elements, and no string is ever taken for HTML.
 */
import markdownIt, { type Token } from 'markdown-it'
import { createElement, Fragment, memo, type ReactNode } from 'react'
import { ExternalLink, isSafeLink } from './external-link.tsx'
import { Code } from './text.tsx'

/** React recurses through its elements, so markup that is nested deeper than this gives only its text. */
const MAX_DEPTH = 32
/** To a screen reader, the text's headings belong under the task's title. */
const TITLE_LEVEL = 3

const parser = markdownIt({ html: false, linkify: true, breaks: true })

// Left on, a file name such as `setup.py` would become a link to a site of that name.
parser.linkify.set({ fuzzyLink: false })
parser.validateLink = isSafeLink

export const Markdown = memo(function Markdown({ text }: { text: string }) {
  const tokens = parser
    .parse(text, {})
    .flatMap((token) => (token.type === 'inline' ? token.children! : token))
  return <div className="markdown">{treeOf(tokens)}</div>
})

function treeOf(tokens: readonly Token[]): ReactNode {
  const root: ReactNode[] = []
  const open: { token: Token; children: ReactNode[] }[] = []
  const add = (node: ReactNode) => (open[Math.min(open.length, MAX_DEPTH) - 1]?.children ?? root).push(node)
  let isInLink = false
  for (const token of tokens) {
    if (token.tag === 'a') isInLink = token.nesting === 1
    if (token.nesting === 1) open.push({ token, children: [] })
    else if (token.nesting === 0) add(leafOf(token, isInLink))
    else {
      const closed = open.pop()!
      if (open.length < MAX_DEPTH) add(containerOf(closed.token, closed.children))
    }
  }
  return inOrder(root)
}

/** Keyed by place, so a text that grows leaves its earlier elements, and a selection in them, alone. */
function inOrder(nodes: readonly ReactNode[]): ReactNode {
  return nodes.map((node, index) =>
    typeof node === 'string' ? node : <Fragment key={index}>{node}</Fragment>,
  )
}

function containerOf(token: Token, nodes: readonly ReactNode[]): ReactNode {
  const { type, tag, hidden } = token
  const children = inOrder(nodes)
  if (hidden) return children
  switch (type) {
    case 'link_open':
      return <ExternalLink href={attribute(token, 'href')}>{children}</ExternalLink>
    case 'heading_open':
      return createElement(tag, { 'aria-level': Math.min(TITLE_LEVEL + Number(tag.slice(1)), 6) }, children)
    case 'ordered_list_open':
      return <ol start={Number(attribute(token, 'start') || 1)}>{children}</ol>
    case 'th_open':
    case 'td_open':
      return createElement(tag, { style: { textAlign: attribute(token, 'style').split(':')[1] } }, children)
    case 'table_open':
      return (
        <div className="wide">
          <table>{children}</table>
        </div>
      )
    default:
      return createElement(tag, null, children)
  }
}

function leafOf(token: Token, isInLink: boolean): ReactNode {
  const { type, content } = token
  switch (type) {
    case 'fence':
    case 'code_block':
      return <Code text={content.replace(/\n$/, '')} />
    case 'code_inline':
      return <code>{content}</code>
    case 'softbreak':
    case 'hardbreak':
      return <br />
    case 'hr':
      return <hr />
    case 'image': {
      // Loading an image would tell its server whatever the agent has put in the address. So it is shown as a link.
      const address = attribute(token, 'src')
      const label = <span className="image">{content || address}</span>
      return isInLink ? label : <ExternalLink href={address}>{label}</ExternalLink>
    }
    default:
      return content
  }
}

function attribute(token: Token, name: string): string {
  return String(token.attrGet(name) ?? '')
}
