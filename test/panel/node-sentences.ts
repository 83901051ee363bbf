/** Finds in the source the node's own sentences that can reach the panel. */
import { globSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseSync, Visitor, type ESTree } from 'vite'

type Node = ESTree.Node

const ROOT = join(import.meta.dirname, '../..')

/** Stands for a value that is filled in at run time. */
export const HOLE = '{}'

/** Calls whose arguments are such sentences: what is called, and in which files. */
const CALLS: readonly [callee: RegExp, files?: RegExp][] = [
  [/\blog(\.(debug|info|warn|error)|\[.*\])$|(^|#)warn$/],
  [/\blifetime\.(own|attempt)$/],
  [/^(history|agent|workspace)Unavailable$|^(budgetExceeded|accessError|HistoryError|misconfigured)$/],
  [/^Journal(Unusable|Damaged|Misconfigured)$|^UnreadableRecord$/],
  [/^Refusal$/, /^(machines|src\/(runtime|config|operator|doors\/hub))/],
  [/^invalid$/, /^machines/],
  [/^failed$/, /^src\/harness/],
  [/^(repositoryError|SandboxUnavailable|reusedId)$/],
  [/^Error$/, /doors\/hub\/signalr-link|doors\/a2a\/door|common\/lifetime/],
]

/** Files in which every text of several words is such a sentence. */
const WHOLE_FILES =
  /machines\/failures|runtime\/errors|postgres\/problems|sqlite\/database|supervisor\/supervisor|^src\/config/

/** Properties that name a thing in a log message. */
const NAMING = /^(noun|subject|title)$/
const FILES_THAT_NAME = /channel\.ts|retention\.ts|doors\/\w+\/(door|open)\.ts/

/** Calls whose texts are for the manual or the agent card. */
const DOCUMENTING = /(\.describe|\.default|^own)$/

/** What comes before a sentence and is not translated: an error code, a file and line, or a setting. */
const LABELS = /^(\S+: )+/

/** The name of a file or a setting, or a query. */
const CODE = /^(config|\S*[.[]\S+|select .*)$/

export interface Sentences {
  /** Those that can reach the panel, each with its file. */
  readonly shown: Map<string, string>
  /** Every text in the source. */
  readonly all: Set<string>
}

export function findSentences(): Sentences {
  const sentences: Sentences = { shown: new Map(), all: new Set() }
  const exclude = ['src/panel/client/**', 'src/cli/**', 'src/demo/**']
  for (const file of globSync('{src,machines}/**/*.ts', { cwd: ROOT, exclude })) search(file, sentences)
  return sentences
}

function search(file: string, { shown, all }: Sentences) {
  const source = readFileSync(join(ROOT, file), 'utf8')
  const sourceOf = ({ start, end }: Node) => source.slice(start, end)
  const constants: [name: string, value: Node][] = []
  const found: Node[] = []
  const skipped: Node[] = []

  function call({ callee, arguments: given }: ESTree.CallExpression | ESTree.NewExpression) {
    const name = sourceOf(callee)
    if (DOCUMENTING.test(name)) skipped.push(...given)
    if (!CALLS.some(([calls, files]) => calls.test(name) && (files?.test(file) ?? true))) return
    found.push(...given.slice(name === 'Refusal' ? 1 : 0))
  }

  function text(node: Node) {
    const template = templateOf(node).replace(LABELS, '')
    all.add(template)
    if (!WHOLE_FILES.test(file) || !/[a-z] [a-z]/.test(template)) return
    if (skipped.some(({ start, end }) => start <= node.start && node.end <= end)) return
    found.push(node)
    if (node.type === 'BinaryExpression') skipped.push(node)
  }

  new Visitor({
    CallExpression: call,
    NewExpression: call,
    Literal: text,
    TemplateLiteral: text,
    BinaryExpression: text,
    VariableDeclarator({ id, init }) {
      if (init) constants.push([sourceOf(id), init])
    },
    Property({ key, value }) {
      if (FILES_THAT_NAME.test(file) && NAMING.test(sourceOf(key))) found.push(value)
    },
    // A task's failure is an object of these two.
    ObjectExpression({ properties }) {
      const [code, message] = ['code', 'message'].map((name) =>
        properties.find((each) => each.type === 'Property' && sourceOf(each.key) === name),
      )
      if (code && message?.type === 'Property' && !file.startsWith('src/doors')) found.push(message.value)
    },
  }).visit(parseSync(file, source).program)

  const pending = new Set(found)
  for (const node of pending) {
    const template = templateOf(node).replace(LABELS, '')
    if (/[a-z]{2}/.test(template) && !CODE.test(template)) shown.set(template, file)
    const values = constants.filter(([name]) => node.type === 'Identifier' && name === node.name)
    for (const part of [...partsOf(node), ...values.map(([, value]) => value)]) pending.add(part)
  }
}

function templateOf(node: Node): string {
  if (node.type === 'Literal' && typeof node.value === 'string') return node.value
  if (node.type === 'TemplateLiteral') return node.quasis.map(({ value }) => value.cooked).join(HOLE)
  if (node.type !== 'BinaryExpression' || node.operator !== '+') return HOLE
  return templateOf(node.left) + templateOf(node.right)
}

/** The alternatives of an expression, or what fills its holes. */
function partsOf(node: Node): Node[] {
  if (node.type === 'ConditionalExpression') return [node.consequent, node.alternate]
  if (node.type === 'LogicalExpression') return [node.left, node.right]
  if (node.type === 'TemplateLiteral') return node.expressions
  if (node.type !== 'BinaryExpression') return []
  return [node.left, node.right].flatMap((side) => (templateOf(side) === HOLE ? [side] : partsOf(side)))
}
