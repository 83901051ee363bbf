import { expect, test, vi } from 'vitest'
import { loadConfig } from '../../src/config/config.ts'
import { openHubDoor } from '../../src/doors/hub/open.ts'

/** The runtime is a stand-in that never starts, so no address here is ever dialled. */
function open(hub: object, env = {}) {
  const gateway = { attach: vi.fn(), misconfigured: vi.fn(), status: () => ({}) }
  const runtime = { hub: gateway, deliveries: { serve() {} } }
  const config = loadConfig({ hub }, env).hub
  const door = openHubDoor({ ...config, dshVersion: 'test' }, { node: runtime } as any)
  return { ...gateway, relay: door.relay, address: door.status() }
}

const node = { nodeId: '7', nodeToken: 'the-key' }

test.each(['http://hub.example/hub', 'http://localhost.example/hub', 'http://192.0.2.1/hub'])(
  'plain %s is refused, and the problem names the setting that allows it',
  (hubUrl) => {
    const { relay, misconfigured } = open({ ...node, hubUrl })
    expect(relay).toBeUndefined()
    expect(misconfigured).toHaveBeenCalledWith(expect.stringContaining('hub.allowInsecure'))
    expect(open({ ...node, hubUrl }, { SUNSET_ALLOW_INSECURE: 'true' }).attach).toHaveBeenCalled()
  },
)

test.each([
  'https://hub.example/hub',
  'http://localhost:5080/hub',
  'http://127.0.0.2/hub',
  'http://[::1]/hub',
])('%s needs no permission', (hubUrl) => expect(open({ ...node, hubUrl }).attach).toHaveBeenCalled())

test('the address that is shown holds no credentials', () => {
  const { address } = open({ ...node, hubUrl: 'https://hub.example/hub?access_token=secret' })
  expect(address).toEqual({ url: 'https://hub.example/hub', nodeId: '7' })
})

test("the launcher's hub is joined only by a node that has neither an id nor a key", () => {
  const env = { A2A_NODE_LOCAL_HUB_SECRET_URL: 'http://1:key@127.0.0.1:9/hub' }
  expect(open({}, env).address).toEqual({ url: 'http://127.0.0.1:9/hub', nodeId: '1' })
  expect(open(node, env).address?.nodeId).toBe('7')
  expect(open({ nodeId: '7' }, env).misconfigured).toHaveBeenCalled()
})
