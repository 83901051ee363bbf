/**
 * Every setting of the plugin's row. A save applies those that are `live`, and reopens the node for any other.
 * After a change, `npm run docs` rewrites docs/configuration.md.
 */
import { z } from 'zod'
import { agent, agents, card } from './agents-schema.ts'
import { access, repositoryNames, auth } from './auth-schema.ts'
import {
  absolutePath,
  count,
  flag,
  hostPattern,
  httpUrl,
  list,
  live,
  mapping,
  milliseconds,
  nodeId,
  oneOf,
  optional,
  origin,
  port,
  secretVariable,
  section,
  text,
  token,
  wholeNumber,
} from './values.ts'

const server = section({
  enabled: flag.default(true).describe('Whether the A2A door is open.'),
  host: text.default('127.0.0.1').describe('The address to listen on.'),
  port: port.default(3081).describe('The HTTP port. `0` takes any free one.'),
  publicUrl: live(optional(httpUrl).describe('The address that the agent card gives, behind a proxy.')),
  corsOrigins: live(
    list(origin).describe(
      'The origins of the web pages that may call the door, such as `https://app.example.com`, or `*` for any.',
    ),
  ),
  grpcPort: optional(port).describe('Serves gRPC on this port too.'),
  tls: optional(
    mapping({
      certFile: absolutePath.describe('The certificate chain, as PEM.'),
      keyFile: absolutePath.describe('Its private key, as PEM.'),
    }),
  ).describe('Serves TLS on both ports.'),
  heartbeatIntervalMs: milliseconds().default(15_000).describe('The time between heartbeats on a stream.'),
})

const sandbox = section({
  allowHosts: list(hostPattern).describe(
    'The hosts that a sandboxed shell may reach: `host` or `*.domain`, on ports 80 and 443 or with `:port`.',
  ),
  readOnlyPaths: list(absolutePath).describe(
    'Further paths that it may read, such as toolchains. The `bin` in each is on its `PATH`.',
  ),
  maxMemoryBytes: wholeNumber(16_777_216)
    .default(2_147_483_648)
    .describe('The memory of one command, its `/tmp` included.'),
  maxProcesses: wholeNumber(16).default(1024).describe('The processes and threads of one command.'),
})

const store = section({
  url: optional(z.url({ protocol: /^postgres(ql)?$/, error: 'takes a postgres:// URL' })).describe(
    'A PostgreSQL database for the journal. Unset, it is SQLite in the data directory.',
  ),
  leaseMs: milliseconds(2000)
    .default(15_000)
    .describe("How long after a replica's last sign of life the others take over its conversations."),
  retentionDays: live(
    optional(count).describe('Removes finished tasks after this many days. Unset, they are kept.'),
  ),
  conversationRetentionDays: live(
    optional(count).describe(
      'Erases conversations that have been idle for this many days. Unset, they are kept.',
    ),
  ),
})

const hub = section({
  hubUrl: httpUrl.default('http://localhost:5080/cluster-link/hub').describe("The hub's SignalR endpoint."),
  nodeId: optional(nodeId).describe("This node's id. The hub door opens when it has an id and a key."),
  nodeToken: optional(token).describe("This node's key."),
  allowInsecure: flag.default(false).describe('Allows a plain `http://` hub that is not on loopback.'),
  access: access.default('full').describe('What hub callers may use, as for `auth.clients[].access`.'),
  repositories: live(
    repositoryNames.describe(
      'The names of the `repositories` that hub callers may check out. Unset, all of them.',
    ),
  ),
  contextPolicy: live(
    oneOf('server', 'client')
      .default('server')
      .describe('`server` refuses a `contextId` that this node did not issue. `client` adopts it.'),
  ),
  queueTimeoutMs: live(
    optional(milliseconds(0)).describe(
      'How long a hub task waits for a slot. Unset, it has no limit; `0` refuses at once.',
    ),
  ),
  maxMessageBytes: live(
    wholeNumber(2048).default(32_768).describe('The largest message that the hub takes.'),
  ),
  heartbeatIntervalMs: milliseconds().default(30_000).describe('The time between heartbeats.'),
  eventBatchMs: live(
    milliseconds(0).default(100).describe("The window in which a busy task's progress is batched."),
  ),
  eventBufferSize: live(count.default(1000).describe('How many unsent progress events are kept.')),
  logBufferSize: count.default(500).describe('How many log entries are kept for the panel.'),
  workspaceRoots: live(
    list(absolutePath).describe(
      'Where a workspace hint may point. Left empty, only at the default and registered workspaces; `/` allows all.',
    ),
  ),
  dshVersion: optional(text).describe("The version reported to the hub. Unset, it is the host's."),
  maxConcurrency: live(optional(count).describe('Overrides `agent.maxConcurrentTasks`.')),
  workspace: optional(absolutePath).describe('Overrides `agent.cwd`.'),
})

const push = section({
  allowHosts: live(list(text).describe('Private or loopback hosts that webhooks may be sent to.')),
})

const peer = mapping({
  name: text.describe('The name by which agents ask for it.'),
  url: optional(httpUrl).describe('Its A2A address.'),
  tokenEnv: optional(secretVariable).describe('The variable that holds the token for `url`.'),
  nodeId: optional(nodeId).describe('Its id on the hub, instead of `url`.'),
  allowInsecure: flag
    .default(false)
    .describe('Allows a token for a plain `http://` URL that is not on loopback.'),
  timeoutMs: milliseconds().default(600_000).describe('How long an agent waits for its answer.'),
})
const peers = live(list(peer).describe('Other agents that this one may hand work to.'))

const repositories = live(
  list(
    mapping({
      name: z
        .string(
          'takes up to 64 letters, digits, dots, dashes and underscores, of which the first is no dot or dash',
        )
        .regex(/^\w[\w.-]{0,63}$/)
        .describe('The name by which callers ask for it.'),
      url: text.describe('Anything that `git fetch` takes. Callers and agents never see it.'),
    }),
  ).describe('The git repositories that a conversation may get a [checkout](workspaces.md#repositories) of.'),
)

const limits = section({
  maxRequestBytes: live(count.default(8_388_608).describe('The largest request body.')),
  maxRequestsPerSecondPerCaller: live(
    count.default(50_000).describe('How fast one A2A caller may send requests.'),
  ),
  maxStreamsPerCaller: live(count.default(10_000).describe('How many streams one A2A caller may have open.')),
  maxWebhooksPerTask: live(count.default(16).describe('How many push notification configs a task may have.')),
  maxWebhooksPerCaller: live(
    count.default(20_000).describe("How many of one caller's webhooks may have events still to be sent."),
  ),
  maxMessageBytesPerDayPerCaller: live(
    count
      .default(4_294_967_296)
      .describe('How much a caller without `full` access may send in a day, files included.'),
  ),
  maxWorkspaceBytesPerCaller: live(
    count
      .default(4_294_967_296)
      .describe(
        "How much disk all of a confined caller's directories may take. Its large published files may take as much again.",
      ),
  ),
  maxQueuedTasksPerCaller: live(
    count.default(10_000).describe('How many open tasks one caller may have, running ones included.'),
  ),
  maxQueuedTasksPerConversation: live(
    count.default(1000).describe('How many open tasks one conversation may have, the running one included.'),
  ),
  maxPeerHops: live(
    count.default(4).describe('How often one piece of work may be handed from agent to agent.'),
  ),
})

export const rowSchema = section({
  server,
  auth,
  card,
  agent,
  agents,
  sandbox,
  store,
  hub,
  push,
  peers,
  repositories,
  limits,
})

export type Row = z.output<typeof rowSchema>
