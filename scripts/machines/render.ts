import { instance } from '@viz-js/viz'
import type { Diagram } from './diagram.ts'

export function toMermaid({ boxes, arrows }: Diagram): string {
  const idOf = (name: string) => name.replaceAll('.', '_')
  return [
    'stateDiagram-v2',
    ...boxes.filter(({ name }) => name.includes('.')).map(({ name }) => `state "${name}" as ${idOf(name)}`),
    ...boxes.filter(({ isInitial }) => isInitial).map(({ name }) => `[*] --> ${idOf(name)}`),
    ...arrows.map(({ from, to, labels }) =>
      [`${idOf(from)} --> ${idOf(to)}`, labels.join(', ')].filter(Boolean).join(': '),
    ),
  ].join('\n  ')
}

/** Each state's group has the id `state-<name>`. */
export async function toSvg({ boxes, arrows }: Diagram): Promise<string> {
  const rank = (name: string) => boxes.findIndex((box) => box.name === name)
  const graph = {
    graphAttributes: { pad: 0.2, nodesep: 0.45, ranksep: 0.3 },
    nodeAttributes: {
      shape: 'box',
      style: 'rounded,filled',
      fillcolor: '#f3f6fb',
      color: '#35507a',
      fontname: 'Helvetica',
      margin: '0.16,0.08',
    },
    edgeAttributes: { fontname: 'Helvetica', fontsize: 11, arrowsize: 0.8 },
    nodes: boxes.map(({ name, description, isInitial }) => ({
      name,
      attributes: {
        id: `state-${name}`,
        label: { html: boxText(name, description) },
        penwidth: isInitial ? 2.5 : 1,
      },
    })),
    edges: arrows.map(({ from, to, labels }) => {
      // An arrow that leads back up is laid out as if it led down, which keeps the states in their order.
      const isBack = rank(to) < rank(from)
      const color = isBack ? '#9a5b13' : '#1f2937'
      const label = labels.map((line) => ` ${line} \\l`).join('')
      const attributes = { label, color, fontcolor: color, dir: isBack ? 'back' : 'forward' }
      return isBack ? { tail: to, head: from, attributes } : { tail: from, head: to, attributes }
    }),
  }
  const svg = (await instance()).renderString(graph, { format: 'svg' })
  return svg.slice(svg.indexOf('<svg'))
}

function boxText(name: string, description: string): string {
  const lines = description.replaceAll('`', '').match(/\S.{0,41}(?=\s|$)/g) ?? []
  const escaped = lines.map((line) => line.replaceAll(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`))
  return `<b>${name}</b><br/><font point-size="10" color="#4b5563">${escaped.join('<br/>')}</font>`
}
