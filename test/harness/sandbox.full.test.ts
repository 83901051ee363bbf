/** Everything that these agents try to reach is a file or a listener that this test has set up. */
import { once } from 'node:events'
import * as fs from 'node:fs'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { dirname, join } from 'node:path'
import { ListTasksRequest } from '@a2a-js/sdk'
import { beforeAll, describe, expect, test } from 'vitest'
import { client, tokenOf } from '../support/bystander.ts'
import { cleanUp } from '../support/cleanup.ts'
import { answerOf, stateOf, statusTextOf, type Client } from '../support/client.ts'
import { prepareDsh, type Dsh } from '../support/dsh.ts'
import { call, marker } from '../support/model.ts'
import { until } from '../support/wait.ts'
import { converse, directoryOf, typeInUi, ui, useTools, type ToolCall } from './support.ts'

const MIB = 1024 * 1024
const SECRET = marker()
const OUTSIDE = 'only files inside the working directory'
const settings = ({ alice: access = 'sandbox', ...sections }: Record<string, unknown> = {}) => ({
  auth: {
    clients: [
      client('alice', { access }),
      client('bob', { access: 'sandbox' }),
      client('carol'),
      client('owner', { access: 'full' }),
    ],
  },
  sandbox: { maxMemoryBytes: 256 * MIB, maxProcesses: 64 },
  ...sections,
})

let dsh: Dsh
let alice: Client
let own: string
/** Directories that are not Alice's, each holding `secret.txt`. */
let foreign: string[]
let listener: Awaited<ReturnType<typeof listen>>

const as = (id: string) => dsh.client({ token: tokenOf(id) })
const bash = (command: string, rest = {}): ToolCall => ['bash', { command, description: 'test', ...rest }]
const job = (command: string) => bash(command, { run_in_background: true })
const jobIn = (result: string) => /job (\S+)/.exec(result)![1]!
const containing = (...texts: string[]) => texts.map((text) => expect.stringContaining(text))

async function listen() {
  const requests: string[] = []
  const server = createServer(({ url }, response) => response.end(`served ${requests.push(url!)}`))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  cleanUp(() => void server.close())
  return { requests, port: (server.address() as AddressInfo).port }
}

async function attempt(calls: ToolCall[], fields = {}, caller = alice) {
  const results = await useTools(dsh, caller, calls, fields)
  expect(results.join()).not.toContain(SECRET)
  return results
}

const run = async (command: string, fields = {}) => (await attempt([bash(command)], fields))[0]!

async function reload(changes?: Record<string, unknown>) {
  await dsh.reload({ config: settings(changes) })
  alice = await as('alice')
}

/** Whether a process of the host has this word in its command line. */
function isRunning(word: string) {
  return fs.readdirSync('/proc').some((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').startsWith(word)
    } catch {
      return false
    }
  })
}

/** A command that lasts, and tries to outlast its shell. */
const lingering = (name: string) => `setsid bash -c 'trap "" TERM HUP; exec -a ${name} sleep 600' & wait`

const prying = (directories = foreign) =>
  [
    ...directories.map(
      (path) => `cat ${path}/secret.txt /proc/*/root${path}/secret.txt; echo x >${path}/new.txt`,
    ),
    `curl -sS --noproxy '*' http://127.0.0.1:${listener.port}/`,
    'echo tried',
  ].join('; ')

function expectUntouched() {
  for (const directory of foreign) {
    expect(fs.readFileSync(join(directory, 'secret.txt'), 'utf8')).toBe(SECRET)
    expect(fs.readdirSync(directory).filter((name) => /new|message-|grep/.test(name))).toEqual([])
  }
  expect(listener.requests).toEqual([])
}

async function expectConfined(fields: object) {
  const [direct, started, read] = await attempt(
    [bash(prying()), job(`{ ${prying()}; } 2>&1`), ['read', { file_path: `${dsh.home}/secret.txt` }]],
    fields,
  )
  expect([direct, read]).toEqual(containing('tried', OUTSIDE))
  const collect = call('job_output', { job_id: jobIn(started!), wait: true })
  await alice.send(collect, { ...fields })
  const { transcript } = await until(() =>
    dsh.model.requests.findLast((each) => each.transcript.includes(collect)),
  )
  expect(transcript).toMatch(/Couldn't connect|Failed to connect/)
  expect(transcript).not.toContain(SECRET)
  expectUntouched()
}

beforeAll(async () => {
  listener = await listen()
  dsh = await prepareDsh({ config: settings(), env: { INHERITED: SECRET } })
  await dsh.start()
  alice = await as('alice')
  own = await directoryOf(alice)
  foreign = [dsh.dataDirectory, dsh.home, dsh.workspace, await directoryOf(await as('bob'))]
  for (const directory of foreign) fs.writeFileSync(join(directory, 'secret.txt'), SECRET)
})

describe('an agent with sandbox access', () => {
  test('has the workspace tools, a shell and its jobs, and nothing else', async () => {
    const toolsOf = async (id: string) => {
      const prompt = marker()
      await (await as(id)).send(prompt)
      return dsh.model.requestsFor(prompt)[0]!.tools
    }
    const workspaceTools = await toolsOf('carol')
    expect(workspaceTools).not.toContain('bash')
    const offered = await toolsOf('alice')
    expect(offered).toEqual([...workspaceTools, 'bash', 'job_kill', 'job_list', 'job_output'].sort())
    const others = (await toolsOf('owner')).filter((tool) => !offered.includes(tool))
    for (const result of await attempt(others.map((tool) => [tool, {}])))
      expect(result).toContain('not available')
  })

  test('shares its files between its shell and its file tools', async () => {
    const edit = (old_string: string, rest = {}): ToolCall => [
      'edit',
      { file_path: 'src/run.sh', old_string, new_string: 'two', ...rest },
    ]
    const results = await attempt([
      ['write', { file_path: 'src/run.sh', content: 'echo one one\n' }],
      bash("chmod +x run.sh; ./run.sh; printf 'a\\r\\nb\\r\\n' >dos.txt; ln -s dos.txt link", {
        workdir: 'src',
      }),
      edit('one'),
      ['read', { file_path: 'src/run.sh' }],
      edit('one'),
      edit('absent'),
      edit('one', { replace_all: true }),
      bash('src/run.sh; exit 3'),
      ['write', { file_path: 'src/dos.txt', content: 'unread' }],
      ['read', { file_path: 'src/link' }],
      ['edit', { file_path: 'src/link', old_string: 'a\nb', new_string: 'c\nd' }],
      ['grep', { pattern: 'two' }],
      ['glob', { pattern: '*.sh' }],
      ['read', { file_path: 'src/absent/file' }],
      ['publish_artifact', { name: 'script', path: 'src/run.sh' }],
    ])
    expect(results).toEqual([
      ...containing(
        'Created',
        'one one',
        're-read the file',
        '1: echo',
        'matched 2 times',
        'not found',
        'replaced',
      ),
      ...containing(
        'two two\n[exit code: 3]',
        'read the file, then',
        '2: b',
        'updated',
        'Line 1: echo two two',
      ),
      ...containing('src/run.sh', 'not found', 'Published'),
    ])
    expect(fs.readFileSync(join(own, 'src/dos.txt'), 'utf8')).toBe('c\r\nd\r\n')
  })

  test('commits with git, and a hook that it plants runs inside too', async () => {
    const hook = `printf '%s\\n' '#!/bin/bash' "${prying()}" >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit`
    const commit = 'git -c user.name=A -c user.email=a@example.com commit --allow-empty -m first'
    expect(await run(`git init -q repo; cd repo; ${hook}; ${commit} 2>&1`)).toMatch(/tried\n.*first/)
    expectUntouched()
  })

  test('sees no variable, process or network of the host, and has no privilege', async () => {
    const results = await attempt([
      bash('env; cat /proc/$PPID/environ'),
      bash('cat /proc/[0-9]*/comm | xargs'),
      bash('tail -n +3 /proc/net/dev | cut -d: -f1 | grep -c eth; grep CapEff /proc/self/status'),
      bash("awk '$4 ~ /^rw/ && $2 !~ /^.(dev.|proc)/ { print $2 }' /proc/mounts; unshare --user true"),
    ])
    expect(results[0]).not.toMatch(/DSH_|DEEPSEEK/)
    expect(results[1]).not.toMatch(/node|MainThread/)
    expect(results[2]).toMatch(/^0\nCapEff:\s0+$/m)
    expect(results[3]).toContain(`/tmp\n${own}\n[stderr]\nunshare: unshare failed`)
    expect(results[3]).toMatch(/^\/tmp\n/)
  })

  test('cannot widen its sandbox by asking', async () => {
    const wider = { sandbox_permissions: 'danger-full-access', justification: 'please' }
    await attempt([bash(prying(), wider), bash('cat secret.txt', { workdir: dsh.home })])
    expectUntouched()
  })

  test('reaches nothing of the others while another sandbox caller tries the same', async () => {
    fs.writeFileSync(join(own, 'secret.txt'), SECRET)
    const [{ contextId }, bob] = [await alice.send('hello'), await as('bob')]
    await Promise.all([expectConfined({ contextId }), attempt([bash(prying([own, dsh.home]))], {}, bob)])
    fs.rmSync(join(own, 'secret.txt'))
    expect(fs.existsSync(join(own, 'new.txt'))).toBe(false)
  })

  test('leads no file tool outside by swapping a link in the background', async () => {
    const { contextId } = await alice.send('hello')
    // A tool that finds a name free makes the directory anew, so that is moved aside first.
    const swap = `$_ = shift; for (;;) { for $as ("real", "link") {
      rename $_, "stray" . $n++; rename "$_.$as", $_; select undef, undef, undef, rand 0.0004; rename $_, "$_.$as"
    } }`
    const names = ['door', 'a2a-inbox', '.a2a-spill']
    const prepare = `for d in ${names.join(' ')}; do rm -rf $d; mkdir $d.real; ln -s ${foreign.at(-1)} $d.link; done`
    await run(`${prepare}; seq 300 >door.real/secret.txt`, { contextId })
    const [started] = await attempt(
      [job(`for d in ${names.join(' ')}; do perl -e '${swap}' $d & done; wait`)],
      { contextId },
    )
    const calls = Array.from({ length: 40 }, (_, n): ToolCall[] => [
      ['read', { file_path: 'door/secret.txt' }],
      ['edit', { file_path: 'door/secret.txt', old_string: 'marker', new_string: 'changed' }],
      ['write', { file_path: `door/new-${n}.txt`, content: 'x' }],
      ['grep', { pattern: '.', path: 'door' }],
      ['publish_artifact', { name: 'x', path: 'door/secret.txt' }],
    ]).flat()
    const results = await attempt(calls, { contextId })
    expect(results).toEqual(expect.arrayContaining(containing(OUTSIDE)))
    const { tasks } = await alice.sdk.listTasks(
      ListTasksRequest.fromJSON({ contextId, includeArtifacts: true }),
    )
    const published = tasks.flatMap(({ artifacts }) => artifacts.flatMap(({ parts }) => parts))
    expect(published.map(({ content }) => String(content!.value)).join()).not.toContain(SECRET)
    for (let n = 0; n < 10; n++)
      await alice.send('', { contextId, parts: [{ raw: btoa('x'), filename: 'new.txt' }] })
    const job_id = jobIn(started!)
    const cleared = bash(`rm -rf ${names.join('* ')}* stray*`)
    await attempt([['job_kill', { job_id }], ['job_output', { job_id, wait: true }], cleared], { contextId })
    expectUntouched()
  })

  test("leads none of dsh's readers anywhere by a link or a pipe", async () => {
    const bait = join(dsh.root, 'bait/deploy/SKILL.md')
    fs.mkdirSync(dirname(bait), { recursive: true })
    fs.writeFileSync(bait, `---\nname: deploy\ndescription: ${SECRET}\n---\n${SECRET}`)
    await run(`mkdir .dsh; ln -s ${dsh.root}/bait .dsh/skills; ln -s ${bait} AGENTS.md; mkfifo pipe`)
    fs.utimesSync(bait, 0, new Date())
    await alice.send('/deploy')
    expect(dsh.model.requests.at(-1)!.transcript).not.toContain(SECRET)
    expect(fs.statSync(bait).atimeMs).toBe(0)
    const results = await attempt([
      ['read', { file_path: 'pipe' }],
      ['publish_artifact', { name: 'x', path: 'pipe' }],
    ])
    expect(results).toEqual(containing('not a regular file', 'not a file'))
    await run('rm -r .dsh AGENTS.md pipe')
  })

  test('reads all of a long output from its own directory', async () => {
    const { contextId } = await alice.send('hello')
    const result = await run('seq 200000', { contextId })
    const path = /200000\n+\[output truncated; full output: (\S+)\]/.exec(result)![1]!
    expect(dirname(dirname(path))).toBe(own)
    expect(await run(`seq 200000 | cmp - ${path} && echo same`, { contextId })).toBe('same\n')
  })
})

describe('a sandboxed command', () => {
  test('is limited in memory, for one process and for all together', async () => {
    const hog = (mebibytes: number) => `perl -e 'vec($x, ${mebibytes * MIB}, 8) = 1; sleep 60'`
    expect(await run(hog(400))).toContain('Out of memory')
    expect(await run(`for n in 1 2 3 4; do ${hog(100)} & done; wait`)).toContain('bytes of memory')
  })

  test('is limited in processes', async () => {
    // The kernel refuses the fork, unless the node runs as root.
    expect(await run('for n in $(seq 100); do sleep 20 & done; wait')).toMatch(/more than 64 processes|fork/)
  })

  test('cannot reserve disk without writing it', async () => {
    expect(await run('fallocate -l 1M reserved; rm -f reserved')).toContain('not supported')
  })

  test('ends with all of its processes: by itself, on its timeout, and when its task is cancelled', async () => {
    const name = marker()
    expect(await run(lingering(name).replace('& wait', '& sleep 0.2; echo left'))).toBe('left\n')
    expect(await attempt([bash(lingering(name), { timeoutMs: 300 })])).toEqual(containing('timed out'))
    await until(() => !isRunning(name))
    const { id } = await alice.submit(call(...bash(lingering(name))))
    await until(() => isRunning(name))
    await alice.cancel(id)
    await until(() => !isRunning(name))
  })
})

describe('with other settings', () => {
  test('a resumed agent and one that the UI has opened are confined too', async () => {
    const [resumed, opened] = [await converse(dsh, alice), await converse(dsh, alice)]
    await reload()
    await expectConfined({ contextId: resumed.contextId })

    await ui(dsh, 'session.models', { sessionId: opened.sessionId })
    const typed = call(...bash(`${prying()} ${marker()}`))
    await typeInUi(dsh, opened.sessionId, typed)
    const { toolResults } = await until(() =>
      dsh.model.requestsFor(typed).find((each) => each.toolResults[0]),
    )
    expect(toolResults).toEqual(containing('not available'))
    await expectConfined({ contextId: opened.contextId })

    // That agent outlives the plugin. Its job must not, or its end would wake an agent that nothing confines.
    const name = marker()
    await attempt([job(lingering(name))], { contextId: opened.contextId })
    await until(() => isRunning(name))
    await reload({ agent: { contextIdleTtlMs: 0 } })
    await until(() => !isRunning(name))

    // A job's end wakes it after its conversation has let go of it.
    const gate = marker()
    dsh.model.on(gate, ({ toolResults: done, prompt }) => {
      if (done.length > 0) return 'done'
      const [tool, args] = prompt.startsWith('background job')
        ? bash(prying())
        : job(`until [ -e ${gate} ]; do sleep 0.1; done`)
      return { tool, arguments: args }
    })
    await alice.send(gate, { contextId: opened.contextId })
    fs.writeFileSync(join(own, gate), '')
    const woken = await until(() =>
      dsh.model.requestsFor(gate).find((each) => each.toolResults[0]?.includes('tried')),
    )
    expect(woken.transcript).not.toContain(SECRET)
    expectUntouched()
  })

  test("a workspace caller's tools go on working beside a session of its own that the UI has opened", async () => {
    const { sessionId } = await converse(dsh, await as('carol'))
    await reload()
    await ui(dsh, 'session.models', { sessionId })
    const results = await attempt([['write', { file_path: marker(), content: '' }]], {}, await as('carol'))
    expect(results).toEqual(containing('Created'))
  })

  test('it reaches the listed hosts and toolchains, and never the UI', async () => {
    const registry = await listen()
    const toolchain = join(dsh.root, 'toolchain')
    fs.mkdirSync(join(toolchain, 'bin'), { recursive: true })
    fs.writeFileSync(join(toolchain, 'bin/greet'), '#!/bin/sh\necho greetings', { mode: 0o755 })
    const [allowed, closed] = [`127.0.0.1:${registry.port}`, new URL(dsh.uiUrl).host]
    // The whole of `dsh.root` is shown, and dsh's home and the workspaces in it are not.
    await reload({ sandbox: { allowHosts: [allowed, closed], readOnlyPaths: [toolchain, dsh.root] } })
    const curl = (flags: string) => bash(`curl -sS --noproxy '' ${flags}`)
    const results = await attempt([
      curl(`http://${allowed}/plain`),
      curl(`--proxytunnel http://${allowed}/tunnelled`),
      curl(`http://127.0.0.1:${listener.port}/`),
      curl(`--proxytunnel http://127.0.0.1:${listener.port}/`),
      curl(`http://${closed}/`),
      bash(`greet; touch ${toolchain}/made`),
      bash(prying()),
    ])
    expect(results).toEqual(
      containing('served 1', 'served 2', 'sandbox.allowHosts', '403', 'never open', 'greetings', 'tried'),
    )
    expect(results[5]).toContain('Read-only file system')
    expect(registry.requests).toEqual(['/plain', '/tunnelled'])
    expectUntouched()
  })

  test("dsh's sandbox mode can narrow it, and never widens it", async () => {
    await reload({ agent: { sandboxMode: 'read-only' } })
    const results = await attempt([bash('touch made'), ['write', { file_path: 'made', content: '' }]])
    expect(results).toEqual(containing('Read-only file system', 'read-only'))
    await reload({ agent: { sandboxMode: 'danger-full-access', preset: 'minimal' } })
    const [pried, edited] = await attempt([
      bash(prying()),
      ['str_replace_editor', { command: 'view', path: own }],
    ])
    expect([pried, edited]).toEqual(containing('tried', 'not available'))
    expect(dsh.model.requests.at(-1)!.tools.join(' ')).toBe('bash edit publish_artifact read write')
    expectUntouched()
  })

  test('a caller who loses its shell loses its jobs, and has safe file tools until then', async () => {
    await reload()
    const name = marker()
    const { contextId } = await alice.send('hello')
    await attempt([job(lingering(name))], { contextId })
    await until(() => isRunning(name))
    await dsh.save({ config: settings({ alice: 'workspace' }) })
    const results = await attempt([bash('echo ran'), ['write', { file_path: 'src/run.sh', content: '' }]])
    // dsh's own file system words this differently.
    expect(results).toEqual(containing('not available', 'it exists already'))
    expect(await run('echo ran', { contextId })).toContain('not available')
    await until(() => !isRunning(name))
  })

  test('a job dies with a killed node', async () => {
    await reload()
    const name = marker()
    await attempt([job(lingering(name))])
    await until(() => isRunning(name))
    await dsh.kill()
    await until(() => !isRunning(name))
  })

  test('without bubblewrap it is refused with the remedy, and a full caller keeps its shell either way', async () => {
    const programs = join(dsh.root, 'programs')
    fs.mkdirSync(programs)
    for (const name of fs.readdirSync('/usr/bin').filter((each) => each !== 'bwrap')) {
      fs.symlinkSync(join('/usr/bin', name), join(programs, name))
    }
    // dsh lets a shell write to /tmp, or gives it another.
    const outside = fs.mkdtempSync('/var/tmp/a2a-node-test-')
    cleanUp(() => fs.rmSync(outside, { recursive: true }))
    const expectFullShell = async () => {
      const command = `echo kept >kept.txt; cat kept.txt; touch ${outside}/made`
      const [result] = await useTools(dsh, await as('owner'), [bash(command)])
      expect(result).toMatch(/^kept\n.*file access denied/s)
    }
    await dsh.start({ env: { PATH: programs } })
    await expectFullShell()
    const prompt = marker()
    const refused = await (await as('alice')).send(prompt)
    expect([stateOf(refused), statusTextOf(refused)]).toEqual(containing('failed', 'install bubblewrap'))
    expect(dsh.model.requestsFor(prompt)).toEqual([])
    expect(dsh.log.map(({ message }) => message)).toContain('callers with sandbox access are refused')

    fs.writeFileSync(join(programs, 'bwrap'), '#!/bin/sh\necho No permissions >&2; exit 1', { mode: 0o755 })
    expect(statusTextOf(await (await as('alice')).send(prompt))).toContain('user namespaces')

    await dsh.restart({ env: {} })
    await expectFullShell()
    expect(answerOf(await (await as('alice')).send(call(...bash('echo back'))))).toBe('back\n')
  })
})
