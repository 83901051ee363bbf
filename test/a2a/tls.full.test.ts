/** Needs `openssl`, to make a certificate. */
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { getCACertificates, setDefaultCACertificates } from 'node:tls'
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc'
import { credentials } from '@grpc/grpc-js'
import { expect, test } from 'vitest'
import { cleanUp, temporaryDirectory } from '../support/cleanup.ts'
import { answerOf } from '../support/client.ts'
import { startDsh } from '../support/dsh.ts'
import { runToEnd } from '../support/program.ts'

test('both ports serve TLS [7.1]', async () => {
  const directory = temporaryDirectory()
  const tls = { certFile: join(directory, 'cert.pem'), keyFile: join(directory, 'key.pem') }
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost'
  await runToEnd('openssl', [...request.split(' '), '-out', tls.certFile, '-keyout', tls.keyFile])
  const [certificate, trusted] = [readFileSync(tls.certFile), getCACertificates()]
  setDefaultCACertificates([certificate])
  cleanUp(() => setDefaultCACertificates(trusted))

  const dsh = await startDsh({
    ui: false,
    config: { auth: { mode: 'none' }, server: { host: 'localhost', grpcPort: 0, tls } },
  })
  expect(dsh.url).toMatch(/^https:/)
  const grpc = new GrpcTransportFactory({ grpcChannelCredentials: credentials.createSsl(certificate) })
  for (const client of [await dsh.client(), await dsh.client({ transport: () => grpc })]) {
    expect(answerOf(await client.send('hello'))).toBe('echo: hello')
  }
})
