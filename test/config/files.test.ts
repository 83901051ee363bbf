/** What the settings files mean, and the slips in them that dsh would pass over. */
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { prepareProfile } from '../../src/cli/start/profile.ts'
import { changedSettings, isLive } from '../../src/config/changes.ts'
import { loadConfig, parseSettings } from '../../src/config/config.ts'
import { withLineNumbers, readProfile } from '../../src/config/profiles.ts'
import { Settings } from '../../src/config/settings.ts'
import { temporaryDirectory } from '../support/cleanup.ts'

const SECRET = 'sk-never-to-be-shown'
const AGENT = 'agent: { sandboxMode: read-only }'
const ROW = `- id: a2a-node\n  config:\n    ${AGENT}\n`

function read(contents: string | Buffer, homeContents?: string) {
  const dshHome = temporaryDirectory()
  const directory = join(dshHome, 'profiles/web')
  mkdirSync(directory, { recursive: true })
  const bundles = ['dsh-a2a-node']
  writeFileSync(join(directory, 'package.json'), JSON.stringify({ dsh: { profile: { bundles } } }))
  writeFileSync(join(directory, 'cordis.patch.yml'), contents)
  if (homeContents) writeFileSync(join(dshHome, 'cordis.patch.yml'), homeContents)
  const row = readProfile({ directory, dshHome, hasRow: (id) => id === 'another-server' })
  return withLineNumbers(row, () => loadConfig(row?.fields.config, {}))
}

describe('patch files', () => {
  test.each([
    [`- id: a2a-node\n  config:\n  ${AGENT}`, ':3: dsh ignores agent here'],
    [`- id: a2a-node\n  ${AGENT}`, ':2: dsh ignores agent here'],
    [`- id: a2a-node\n  Config:\n    ${AGENT}`, ':2: dsh ignores Config here'],
    [`- id: a2a-node\n- config:\n    ${AGENT}`, ':2: this row does not reach'],
    [`- id: a2a-node\n- ${AGENT}`, ':2: this row does not reach'],
    [ROW.replace('a2a-node', 'dsh-a2a-node'), ':1: this row does not reach'],
    [ROW.replace('a2a-node', 'A2A_Node'), ':1: this row does not reach'],
    [ROW.replace('a2a-node', 'a2a'), ':1: this row does not reach'],
    [ROW.replace('id: ', 'name: dsh-'), ':1: this row does not reach'],
    [`- a2a-node:\n    ${AGENT}`, ':1: this row does not reach'],
    [`${ROW}  name: a2a-node`, ':4: dsh skips this row'],
    [`- insert:\n    - { id: a2a-node, name: dsh-a2a-node }`, ':2: the profile has this row already'],
    [
      `${ROW}- id: a2a-node\n  config: { card: { name: x } }`,
      /:1: the row at .*:4 .* drops agent.sandboxMode/,
    ],
    [`# Settings\n[]\n${ROW}`, ':2: the [] here says that there are no rows'],
    [`${ROW}[]\n`, ':4: the [] here'],
    [`\`\`\`yaml\n${ROW}\`\`\`\n`, ':1: is a Markdown code fence'],
    [ROW.replace('id: ', 'id:\u00a0'), ':1: has a no-break'],
    [AGENT, ':1: takes a list of rows'],
    ['# Nothing\n', ':1: takes a list of rows'],
    ['- a2a-node', ':1: takes a row'],
    [`${ROW}\tcard: {}`, ':4: is not valid YAML (tab'],
    [`${ROW}    ${AGENT}`, ':4: is not valid YAML (duplicated mapping key)'],
    [`${ROW}    auth: { tokens: [*${SECRET}] }`, ':4: is not valid YAML (unidentified alias)'],
    [`${ROW}    auth: { tokens: [!${SECRET} ] }`, ':4: is not valid YAML (unknown tag)'],
    [Buffer.from(`${ROW}    card: { name: \xd6\xfa\xca\xd6 }`, 'latin1'), ':4: is not UTF-8'],
    [Buffer.from(`\uFEFF${ROW}`, 'utf16le'), ':1: is not UTF-8'],
    [`${ROW}    hub:\n      nodeId: 1234567890123456789`, /:5: hub.nodeId: .* in quotes/],
    [`${ROW}    peers:\n      - { name: p, nodeId: 1 }\n      - name: q`, ':6: peers[1]: takes either'],
  ])('%s is refused with its line', (contents, problem) => {
    expect(() => read(contents)).toThrow(problem)
    expect(() => read(contents)).not.toThrow(SECRET)
  })

  test.each([
    `\uFEFF${ROW.replaceAll('\n', '\r\n')}`,
    `---\n${ROW}  name: dsh-a2a-node\n`,
    `- id: a2a-node\n  config:\n${ROW}`,
    `${ROW}- id: a2a-node\n  disabled: false\n`,
    `${ROW}- id: another-server\n  config: { server: { port: 1 } }\n`,
    `${ROW}- id: a2a-node-sessions\n  config: { url: x }\n- id: llm\n  config: { models: [a] }\n`,
  ])('%s reaches the node', (contents) => {
    expect(read(contents).agent.sandboxMode).toBe('read-only')
  })

  test("the home's row overrides the profile's, but may not drop what that sets", () => {
    expect(read(ROW, ROW.replace('read-only', 'workspace-write')).agent.sandboxMode).toBe('workspace-write')
    expect(() => read(ROW, '- { id: a2a-node, config: {} }')).toThrow('drops agent.sandboxMode')
  })

  test('a quoted id keeps all of its digits', () => {
    expect(read(`${ROW}    hub: { nodeId: '1234567890123456789' }`).hub.nodeId).toBe('1234567890123456789')
  })

  test('the template works as it is, with a row added, and with its example in force', () => {
    const dshHome = temporaryDirectory()
    const file = prepareProfile(dshHome, { ui: false })
    const template = readFileSync(file, 'utf8')
    expect(read(template).agent.maxConcurrentTasks).toBe(4)
    expect(read(template + ROW).agent.sandboxMode).toBe('read-only')
    expect(read(template.replace('# agent', 'agent')).agent.maxConcurrentTasks).toBe(8)

    appendFileSync(file, '\tcard: {}')
    expect(() => prepareProfile(dshHome, { ui: false })).toThrow(`${dirname(file)}/cordis.patch.yml:5`)
  })
})

describe('a change of settings', () => {
  test('is named by its keys, and is live only where the schema says so', () => {
    const after = {
      server: { port: 1 },
      auth: { tokens: [SECRET] },
      card: { skills: [{ id: 'a', name: 'A', description: 'd' }] },
    }
    const changed = changedSettings(parseSettings({}, {}), parseSettings(after, {}))
    expect(changed.filter(isLive)).toEqual([
      'auth.tokens',
      'card.skills[].id',
      'card.skills[].name',
      'card.skills[].description',
    ])
    expect(changed.filter((setting) => !isLive(setting))).toEqual(['server.port'])
    expect(['auth.clients[].access', 'auth.clients[].unheardOf'].map(isLive)).toEqual([true, false])
  })

  test('reaches whoever holds a section or a view, and leaves the other values as they were', () => {
    const settings = new Settings(loadConfig({}, {}))
    const { limits, card } = settings.config
    const { skills } = card
    const events: string[] = []
    const stop = settings.follow(
      (config) => config.card.name,
      (name) => {
        events.push(`start ${name}`)
        return () => events.push(`stop ${name}`)
      },
    )
    const view = settings.view((config) => ({ ...config.limits }))

    settings.replace(loadConfig({ limits: { maxPeerHops: 9 } }, {}))
    settings.replace(loadConfig({ limits: { maxPeerHops: 9 }, card: { name: 'B' } }, {}))
    stop()
    expect([limits.maxPeerHops, view.maxPeerHops]).toEqual([9, 9])
    expect(card.skills).toBe(skills)
    expect(events).toEqual(['start DeepSeek Harness', 'stop DeepSeek Harness', 'start B', 'stop B'])
  })
})
