/**
 * Follows each page from top to bottom, as a reader would. It pastes commands into a shell, saves settings on a running
 * node, runs scripts, and compares what the page says they print. CONTRIBUTING.md says how to write an example.
 */
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { runToEnd } from '../support/program.ts'
import type { Machine } from './machine.ts'
import { PAGES, type Block, type Page } from './pages.ts'
import { furnishMachine, SCENES, type Scene } from './scenes.ts'

const STARTS_NODE = /^(\w+=\S+ )*(npm|(npx )?dsh-a2a-node) start\b.*\n$/m
const SETTINGS = /^- (id|insert):/
const FAILURE = /TASK_STATE_(FAILED|REJECTED)|"error":/
const PICTURES = ['text', 'mermaid']

/** Another test holds the Chinese README's examples to be those of the English one. */
const pages = PAGES.filter(({ path }) => path !== 'README.zh.md').filter(({ blocks }) =>
  blocks.some(({ language }) => !PICTURES.includes(language)),
)

let machine: Machine

beforeAll(async () => {
  machine = await furnishMachine()
}, 600_000)

test('every scene belongs to a section with examples', () => {
  const places = PAGES.flatMap(({ path, blocks }) => blocks.map(({ section }) => `${path}#${section}`))
  expect(Object.keys(SCENES).filter((place) => !places.includes(place))).toEqual([])
})

test.each(pages.map((page) => [page.path, page] as const))('%s', async (_path, page) => {
  const { env } = machine
  try {
    await follow(page)
  } catch (error) {
    // A page that stops halfway may leave a home in which no other could pass.
    await machine.emptyHome()
    throw error
  } finally {
    machine.env = env
    await machine.reset()
  }
})

async function follow({ path, blocks }: Page) {
  let printed = ''
  for (const [section, examples] of Map.groupBy(blocks, (block) => block.section)) {
    const scene = SCENES[`${path}#${section}`] ?? {}
    if (scene.isNodeStopped) await machine.stopNode()
    await scene.before?.(machine)
    for (const [index, block] of examples.entries()) {
      if (block.mark === 'output') {
        expectOutput(printed, block, scene)
        continue
      }
      printed = await tryOut(block, scene)
      // A refusal or a failed task is an ordinary reply to `curl`, so a page must show one that it expects.
      if (examples[index + 1]?.mark !== 'output') expect(printed).not.toMatch(FAILURE)
    }
    await scene.after?.(machine)
  }
}

/** Resolves to what the example prints. */
async function tryOut({ language, mark, text, exemption }: Block, scene: Scene): Promise<string> {
  if (language === 'sh') await runToEnd('bash', ['-n', '-c', text])
  if (language === 'json') JSON.parse(text)
  if (exemption || language === 'json' || PICTURES.includes(language)) return ''

  const local = machine.localize(text)
  if (language === 'sh' && STARTS_NODE.test(text)) return machine.startNode(local).then(() => '')
  if (!scene.isNodeStopped) await machine.needNode()
  if (language === 'sh') return runCommands(local)
  if (language === 'js') {
    writeFileSync(join(machine.clone, 'example.mjs'), local, { flag: mark === 'continued' ? 'a' : 'w' })
    return machine.run('node example.mjs')
  }
  if (language === 'yaml' && SETTINGS.test(text)) {
    await (scene.save ? scene.save(machine, local) : machine.save(local))
    return ''
  }
  throw new Error(`This block is neither a command, a script, nor settings with their row:\n${text}`)
}

async function runCommands(commands: string): Promise<string> {
  const printed = await machine.run(commands)
  if (commands.includes('kill -9')) await machine.nodeEnded()
  return printed
}

/** `…` stands for any text. JSON may leave out fields, and in text any run of white space is as good as another. */
function expectOutput(printed: string, { language, text }: Block, { varies }: Scene) {
  const pattern = (shown: string) => {
    const pieces = (varies ? shown.replaceAll(varies, '…') : shown).trim().split('…')
    const literal = (piece: string) => piece.split(/\s+/).map(RegExp.escape).join('\\s+')
    return expect.stringMatching(new RegExp(`^${pieces.map(literal).join('[^]*')}$`))
  }
  if (language !== 'json') return expect(printed.trim()).toEqual(pattern(text))
  const shown = JSON.parse(text, (_key, value) => (typeof value === 'string' ? pattern(value) : value))
  expect(JSON.parse(printed)).toMatchObject(shown)
}
