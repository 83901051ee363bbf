/** Checkouts and patches, with real git and no agent. */
import { execFileSync } from 'node:child_process'
import { existsSync, globSync, lstatSync, readFileSync, readlinkSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { closeNow, listenOnLoopback } from '../../src/demo/loopback.ts'
import { startProgram } from '../../src/workspaces/repositories/git.ts'
import { writePatch } from '../../src/workspaces/repositories/patch.ts'
import { Repositories } from '../../src/workspaces/repositories/repositories.ts'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { apply, commit, git, writeFiles } from './origin.ts'

const caller = { door: 'a2a', tenant: '', authenticated: true, id: 'ci', access: 'workspace' } as const
const { signal } = new AbortController()

let origin: string
let first: string

beforeAll(() => {
  origin = temporaryDirectory()
  const files = {
    'a.txt': 'one\n',
    'crlf.txt': 'one\r\n',
    'lib/b.txt': 'b\n',
    'gone.txt': '',
    '.gitignore': 'out/\n',
  }
  first = commit(origin, 'main', files)
  git(origin, 'tag', '--annotate', '--message', 'One', 'v1')
  git(origin, 'update-index', '--add', '--cacheinfo', `160000,${first},module`)
  git(origin, 'commit', '--quiet', '--message', 'Add a submodule')
})

function nodeWith(url = origin) {
  const dataDirectory = temporaryDirectory()
  const repositories = new Repositories({
    repositories: [{ name: 'app', url }],
    auth: { clients: [] },
    dataDirectory,
  })
  async function checkOut(ref = 'main') {
    const directory = join(temporaryDirectory(), 'conversation/app')
    const choice = { name: 'app', ref }
    await repositories.provide({ directory, choice, caller, quota: undefined, isInUse: false, signal })
    async function patch(taskId = 'task') {
      const made = await writePatch(directory, taskId, (argv) =>
        startProgram(argv, { signal, cwd: directory }),
      )
      return made && readFileSync(made.path)
    }
    const shell = (script: string) => execFileSync('sh', ['-ec', script], { cwd: directory, stdio: 'pipe' })
    return { directory, patch, shell, head: git(directory, 'rev-parse', 'HEAD') }
  }
  return { dataDirectory, checkOut }
}

test('a ref is a branch, a tag, a commit, any other ref or the default, as it is now', async () => {
  const moving = temporaryDirectory()
  git(moving, 'clone', '--quiet', origin, '.')
  const { checkOut } = nodeWith(moving)
  expect((await checkOut('v1')).head).toBe(first)
  const pulled = commit(moving, 'topic', { 'a.txt': 'two\n' })
  git(moving, 'update-ref', 'refs/pull/1/head', pulled)
  const latest = commit(moving, 'topic', { 'a.txt': 'three\n' })

  const refs = ['topic', 'HEAD', 'refs/pull/1/head', first.slice(0, 10), 'HEAD']
  const checkouts = await Promise.all(refs.map((ref) => checkOut(ref)))

  expect(checkouts.map(({ head }) => head)).toEqual([latest, latest, pulled, first, latest])
  expect(git(checkouts[0]!.directory, 'status', '--short')).toBe('')
  expect(git(checkouts[0]!.directory, 'diff', '--name-only', 'main...')).toContain('a.txt')
})

test.each(['nope', '--output=planted', 'main..v1', '^main', 'main:a.txt'])(
  "the bad ref %j fails with git's reason",
  async (ref) => {
    await expect(nodeWith().checkOut(ref)).rejects.toMatchObject({
      failure: {
        code: 'REPOSITORY_UNAVAILABLE',
        message: expect.stringMatching(/cannot be checked out: [^/]+$/),
      },
    })
  },
)

test('a password in the URL is used, and is in no file of the mirror or the checkout, nor in a failure', async () => {
  git(origin, 'update-server-info')
  const server = createServer(({ url, headers }, response) => {
    const path = join(origin, '.git', new URL(url!, 'http://origin').pathname)
    if (headers.authorization !== `Basic ${btoa('bot:the-password')}`)
      response.writeHead(401, { 'www-authenticate': 'Basic' }).end()
    else if (existsSync(path)) response.end(readFileSync(path))
    else response.writeHead(404).end()
  })
  const port = await listenOnLoopback(server)
  cleanUp(() => closeNow(server))
  const { checkOut, dataDirectory } = nodeWith(`http://bot:the-password@127.0.0.1:${port}/`)

  const { directory } = await checkOut()

  const search = () =>
    execFileSync('grep', ['-rl', '-e', 'the-password', dataDirectory, join(directory, '..')])
  expect(search).toThrow(expect.objectContaining({ status: 1 }))
  await expect(nodeWith(`http://bot:wrong@127.0.0.1:${port}/`).checkOut()).rejects.toThrow(
    /"app" could not be fetched. The node's log has the cause.$/,
  )
})

test('no file that an agent can write is shared with the mirror', async () => {
  const { directory } = await nodeWith().checkOut()
  const files = globSync('.git/objects/*/*', { cwd: directory })
  expect(new Set(files.map((file) => lstatSync(join(directory, file)).nlink))).toEqual(new Set([1]))
})

test('the patch has every kind of change, committed or not, and nothing that is ignored', async () => {
  const { directory, shell, patch } = await nodeWith().checkOut()
  const binary = Buffer.from([0, 255, 10, 13, 0])
  const latin1 = Buffer.from('caf\xe9\n', 'latin1')
  writeFiles(directory, { 'a.txt': 'two\n', 'new é.bin': binary, latin1, 'out/x': '', 'a2a-inbox/x': '' })
  shell(`git commit -qam 'Change a'; rm gone.txt; chmod +x crlf.txt; rm -r lib; ln -s /etc lib
    mkdir -p sub/deep; echo s > sub/s.txt; echo d > sub/deep/d.txt; git init -q sub/deep; git init -q sub`)

  const clone = temporaryDirectory()
  expect(apply(origin, 'main', (await patch())!, clone)).toEqual([
    'M a.txt',
    'M crlf.txt',
    'D gone.txt',
    'A latin1',
    'A lib',
    'D lib/b.txt',
    'A "new \\303\\251.bin"',
    'A sub/deep/d.txt',
    'A sub/s.txt',
  ])
  const read = (name: string) => readFileSync(join(clone, name))
  expect([read('new é.bin'), read('latin1'), readlinkSync(join(clone, 'lib'))]).toEqual([
    binary,
    latin1,
    '/etc',
  ])
})

test('nothing that is planted in the checkout leads the git that makes the patch', async () => {
  const { directory, shell, patch } = await nodeWith().checkOut()
  const trap = join(temporaryDirectory(), 'sprung')
  const program = `touch ${trap}; cat`
  shell(`echo two > a.txt; printf 'two\\r\\n' > crlf.txt
    for repository in . module nested; do
      git init -q $repository
      [ $repository = . ] || git -C $repository -c user.name=a -c user.email=a@b commit -q --allow-empty -m x
      for key in core.fsmonitor filter.x.clean diff.x.textconv diff.external; do
        git -C $repository config $key '${program}'
      done
      mkdir -p $repository/.git/hooks
      printf '#!/bin/sh\\ntouch ${trap}' > $repository/.git/hooks/post-index-change
      chmod +x $repository/.git/hooks/post-index-change
    done
    echo n > nested/n.txt
    echo '* text eol=lf filter=x diff=x working-tree-encoding=UTF-16' > .gitattributes`)

  const made = String(await patch())

  expect(existsSync(trap)).toBe(false)
  expect(made.match(/(?<=^\+\+\+ b\/).*/gm)).toEqual(['.gitattributes', 'a.txt', 'crlf.txt', 'nested/n.txt'])
  expect(made).toContain('-one\r\n+two\r\n')
  shell('rm -rf .git')
  expect(String(await patch())).toBe(made)
  expect(existsSync(join(directory, '.git'))).toBe(false)
})

test('only a task that has changed something has a patch, however often it is asked for', async () => {
  const { shell, patch } = await nodeWith().checkOut()
  expect(await patch('reads')).toBeUndefined()
  shell('echo two > a.txt')
  const made = await patch('writes')
  expect(String(made)).toContain('+two')
  expect(await patch('writes')).toEqual(made)
  expect(await patch('reads again')).toBeUndefined()
  shell('echo c > c.txt')
  expect(String(await patch('writes more'))).toMatch(/\+two[^]*\+c/)
})

test('a task that undoes every change has a patch that changes nothing', async () => {
  const { shell, patch } = await nodeWith().checkOut()
  shell('echo new > undone.txt')
  expect(String(await patch('writes'))).toContain('undone.txt')
  shell('rm undone.txt')
  expect(apply(origin, 'main', (await patch('undoes'))!, temporaryDirectory()).join('')).toBe('')
  expect(await patch('reads')).toBeUndefined()
})
