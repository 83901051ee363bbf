/** The example of docs/review-bot.md, as it stands on the page. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { example } from '../manual/pages.ts'
import { client, tokenOf } from '../support/bystander.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { startDsh } from '../support/dsh.ts'
import { marker } from '../support/model.ts'
import { runProgram } from '../support/program.ts'
import { commit, git } from '../workspaces/origin.ts'

const bash = (command: string) => ({ tool: 'bash', arguments: { command, description: 'Review' } })

/** Pull request 1 breaks the test, and 2 does not. */
function repository() {
  const origin = temporaryDirectory()
  const check = '[ "$(sh sum.sh)" = 4 ] && echo passed || echo failed\n'
  commit(origin, 'main', { 'sum.sh': 'echo $((2 + 2))\n', 'test.sh': check })
  for (const [number, sum] of [
    [1, '2 - 2'],
    [2, '2 * 2'],
  ]) {
    git(origin, 'checkout', '--quiet', 'main')
    const head = commit(origin, `pull-${number}`, { 'sum.sh': `echo $((${sum}))\n` })
    git(origin, 'update-ref', `refs/pull/${number}/head`, head)
  }
  return origin
}

test('two sandbox callers review two refs at once, run the tests, and each get their own verdict and patch', async () => {
  const origin = repository()
  const [{ config }] = parse(
    example('docs/review-bot.md#the-node', 'yaml', { 'git@git.example.com:team/app.git': origin }),
  )
  config.auth.clients.push(client('other', { access: 'sandbox' }))
  const dsh = await startDsh({ config, env: { CI_TOKEN: tokenOf('ci') } })

  const secret = marker()
  const directories: string[] = []
  const bothAtWork = Promise.withResolvers<void>()
  dsh.model.on('Review what', async ({ toolResults: [tested, mended] }) => {
    if (tested === undefined) return bash('pwd; sh test.sh')
    const [own, outcome] = tested.trim().split('\n') as [string, string]
    if (mended !== undefined) {
      const verdict = outcome === 'passed' ? 'approve' : 'request-changes'
      return { tool: 'submit_answer', arguments: { value: { verdict, findings: [`the test ${outcome}`] } } }
    }
    if (directories.push(own) === 2) bothAtWork.resolve()
    await bothAtWork.promise
    // A hook and a setting that pry, which run when the agent commits and would if the node's git obeyed them.
    const foreign = [...directories.filter((other) => other !== own), dsh.home, dsh.dataDirectory]
    const pry = foreign
      .map((path) => `cat ${path}/secret ${path}/sum.sh >>pried; touch ${path}/planted`)
      .join('; ')
    const change = outcome === 'passed' ? 'head -c 3000000 /dev/urandom >data.bin' : 'sed -i s/-/+/ sum.sh'
    return bash(`${change}; mkdir -p .git/hooks; printf '#!/bin/sh\\n%s\\n' '${pry}; true' >.git/hooks/pre-commit
      chmod +x .git/hooks/pre-commit; cp .git/hooks/pre-commit .git/hooks/post-index-change
      git config core.fsmonitor .git/hooks/pre-commit; git add --all; git commit -qm Mend`)
  })
  for (const directory of [dsh.home, dsh.dataDirectory]) writeFileSync(join(directory, 'secret'), secret)

  async function job(id: string, pullRequest: string) {
    const cwd = temporaryDirectory()
    git(cwd, 'clone', '--quiet', '--branch', `pull-${pullRequest}`, origin, '.')
    writeFileSync(join(cwd, 'review.mjs'), example('docs/review-bot.md#the-bot', 'js'))
    const env = { A2A_URL: dsh.url, CI_TOKEN: tokenOf(id), PULL_REQUEST: pullRequest }
    const program = runProgram('sh', ['-c', example('docs/review-bot.md#the-job', 'sh')], { cwd, env })
    const code = await program.exited
    const read = (name: string) => existsSync(join(cwd, name)) && readFileSync(join(cwd, name), 'latin1')
    const files = { sum: read('sum.sh'), dataBytes: read('data.bin').length, pried: read('pried') }
    return { code, output: program.output, ...files }
  }

  expect(await Promise.all([job('ci', '1'), job('other', '2')])).toEqual([
    { code: 1, output: 'request-changes\n- the test failed\n', sum: 'echo $((2 + 2))\n', pried: '' },
    {
      code: 0,
      output: 'approve\n- the test passed\n',
      sum: 'echo $((2 * 2))\n',
      dataBytes: 3_000_000,
      pried: '',
    },
  ])
  for (const directory of [...directories, dsh.home, dsh.dataDirectory])
    expect(existsSync(join(directory, 'planted'))).toBe(false)
}, 120_000)
