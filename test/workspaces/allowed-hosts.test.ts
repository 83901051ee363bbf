/** Nothing here is looked up or connected to: each name resolves as its row says. */
import { expect, test, vi } from 'vitest'
import { allowedAddresses } from '../../src/workspaces/sandbox/allowed-hosts.ts'

const PUBLIC = '93.184.216.34'
const UI_PORT = 3080
const allowHosts = [
  'Registry.example',
  '*.cdn.example',
  'mirror.example:8080',
  '[::1]:4873',
  'localhost:4873',
  'localhost:3080',
  '127.0.0.1:3080',
]

const judge = (host: string, port: number, address: string) =>
  allowedAddresses({ allowHosts, closedPorts: [UI_PORT] }, host, port, async () => [{ address, family: 4 }])

test.each([
  ['registry.example', 443, PUBLIC],
  ['REGISTRY.example.', 80, '10.255.255.1'],
  ['eu.files.cdn.example', 443, PUBLIC],
  ['mirror.example', 8080, PUBLIC],
  ['[::1]', 4873, '::1'],
  ['localhost', 4873, '::1'],
])('%s:%i at %s is allowed', async (host, port, address) => {
  expect(await judge(host, port, address)).toMatchObject([{ address }])
})

test.each([
  ['registry.example', 443, '127.0.0.1', 'local address'],
  ['registry.example', 443, '::ffff:127.0.0.1', 'local address'],
  ['registry.example', 443, '0.0.0.0', 'local address'],
  ['registry.example', 443, 'fe80::1', 'local address'],
  ['anyone.cdn.example', 443, '10.255.255.1', 'local address'],
  ['localhost', UI_PORT, '127.0.0.1', 'never open'],
  ['127.0.0.1', UI_PORT, '127.0.0.1', 'never open'],
])('%s:%i at %s is refused', async (host, port, address, reason) => {
  await expect(judge(host, port, address)).rejects.toThrow(reason)
})

test.each([
  ['registry.example', 22],
  ['mirror.example', 443],
  ['cdn.example', 443],
  ['othercdn.example', 443],
  ['registry.example.other.example', 443],
])('%s:%i is refused without being looked up', async (host, port) => {
  const resolve = vi.fn()
  await expect(allowedAddresses({ allowHosts, closedPorts: [] }, host, port, resolve)).rejects.toThrow(
    'is not in',
  )
  expect(resolve).not.toHaveBeenCalled()
})
