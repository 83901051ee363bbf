import { chmodSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { example } from '../manual/pages.ts'
import { temporaryDirectory } from '../support/cleanup.ts'
import { connect, stateOf, textOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { freePort } from '../support/free-port.ts'
import { runProgram } from '../support/program.ts'
import { until } from '../support/wait.ts'

const TOKEN = 'token-of-the-only-client'

test('the nginx example serves the card, a stream and a large message under its prefix', async () => {
  const [nodePort, proxyPort, root] = [await freePort(), await freePort(), temporaryDirectory()]
  const publicUrl = `http://127.0.0.1:${proxyPort}/agents/review/`
  const config = { server: { port: nodePort, publicUrl }, auth: { clients: [{ id: 'ci', token: TOKEN }] } }
  const dsh = await startDsh({ ui: false, config })
  const temporaryPaths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  )
  const server = `server { listen 127.0.0.1:${proxyPort};\n${example('docs/deployment.md#nginx', 'nginx', { 3081: String(nodePort) })}}`
  const http = `http { access_log off; ${temporaryPaths.join(' ')} ${server} }`
  writeFileSync(join(root, 'nginx.conf'), `daemon off; pid nginx.pid; events {} ${http}`)
  // As root, nginx runs its workers as nobody.
  chmodSync(root, 0o755)
  runProgram('/usr/sbin/nginx', ['-p', root, '-c', 'nginx.conf', '-e', 'stderr'])
  const client = await until(() => connect(publicUrl, { token: TOKEN }).catch(() => undefined))

  const held = dsh.model.hold({ before: ['first'] })
  const chunks: string[] = []
  for await (const { payload } of client.stream(held.prompt)) {
    if (payload?.$case !== 'artifactUpdate') continue
    chunks.push(textOf(payload.value.artifact!.parts))
    // The model goes on only once its first words have come through.
    held.release()
  }
  expect(chunks[0]).toBe('first')
  expect(chunks.join('')).toContain('released')

  const parts = [{ text: 'hello' }, { raw: Buffer.alloc(2_000_000).toString('base64'), filename: 'big.bin' }]
  expect(stateOf(await client.send('', { parts }))).toBe('completed')
})
