/** The `card`, `agent` and `agents` sections of the settings. */
import { z } from 'zod'
import { AGENT_ID, DEFAULT_AGENT } from '../common/agents.ts'
import {
  absolutePath,
  count,
  flag,
  list,
  live,
  mapping,
  milliseconds,
  oneOf,
  optional,
  section,
  text,
} from './values.ts'

/** `/agents/tasks` is where HTTP+JSON lists the tasks of a tenant called `agents`. */
const RESERVED_IDS = [DEFAULT_AGENT, 'tasks']

const skill = mapping({
  id: text.describe("The skill's id."),
  name: text.describe('Its name.'),
  description: text.describe('What it does.'),
  tags: list(text).describe('Keywords.'),
  examples: list(text).describe('Example requests.'),
})
const workspacePer = oneOf('caller', 'conversation')
const sandboxMode = oneOf('read-only', 'workspace-write', 'danger-full-access')
const approvalPolicy = oneOf('ask', 'never')
const resume = oneOf('safe', 'always')

export const card = section({
  name: live(text.default('DeepSeek Harness').describe("The agent's name.")),
  description: live(
    text
      .default('A DeepSeek Harness agent whose tasks and conversations survive restarts.')
      .describe('What the agent is for.'),
  ),
  skills: live(list(skill).describe('The skills on the card. Left empty, the card has one general skill.')),
  inputModes: live(
    list(text).describe('The media types that parts may have, such as `image/*`. Left empty, any.'),
  ),
  legacyFields: live(
    flag.default(true).describe('Adds the fields that v0.3 clients need, unless a request names v1.0.'),
  ),
  signingKeyFile: optional(absolutePath).describe('A private key, as PEM, with which the card is signed.'),
})

export const agent = section({
  cwd: optional(absolutePath).describe("The default workspace. Unset, it is the process's directory."),
  workspacePer: live(
    workspacePer
      .default('caller')
      .describe('`conversation` gives each new conversation an empty directory of its own.'),
  ),
  workspaceTitle: live(optional(text).describe("The default workspace's title in dsh's sidebar.")),
  preset: live(optional(text).describe("The agent preset of new conversations. Unset, it is dsh's default.")),
  provider: live(
    optional(text).describe("The dsh provider of `model`. Unset, it is that of dsh's default model."),
  ),
  model: live(optional(text).describe("The model of new conversations. Unset, it is dsh's default.")),
  reasoningEffort: live(
    optional(text).describe("Their reasoning effort. DeepSeek's are `off`, `low`, `high` and `max`."),
  ),
  instructions: live(optional(text).describe('Added to the system prompt, in old conversations too.')),
  sandboxMode: sandboxMode.default('workspace-write').describe("dsh's sandbox mode."),
  approvalPolicy: approvalPolicy
    .default('ask')
    .describe('`ask` puts approval requests to the caller. `never` refuses them all.'),
  resume: live(
    resume
      .default('safe')
      .describe(
        '`safe` fails an interrupted task if a call with side effects was under way. `always` continues it regardless.',
      ),
  ),
  maxConcurrentTasks: live(count.default(4).describe('How many tasks run at once.')),
  queueTimeoutMs: live(
    optional(milliseconds(0)).describe(
      'A task that is next in its conversation is rejected after this long without a slot. Unset, that is 60 s, and never with `returnImmediately`.',
    ),
  ),
  turnTimeoutMs: live(
    milliseconds()
      .default(900_000)
      .describe('A task fails once it has worked this long. Downtime and waits for input do not count.'),
  ),
  maxTokensPerTask: live(
    optional(count).describe(
      'A task makes no further model call once it and its subagents have used this many tokens.',
    ),
  ),
  drainTimeoutMs: live(
    milliseconds()
      .default(25_000)
      .describe('How long a signal to `start`, or a save that reopens the node, waits for running tools.'),
  ),
  inputTimeoutMs: live(
    milliseconds().default(86_400_000).describe("How long a task waits for its caller's input."),
  ),
  contextIdleTtlMs: live(
    milliseconds(0)
      .default(900_000)
      .describe('An idle agent is released after this long. Its conversation stays.'),
  ),
  maxLiveAgents: live(
    count.default(64).describe('Above this many agents, the oldest idle ones are released.'),
  ),
  contextStorePath: optional(absolutePath).describe('The data directory. Unset, it is `$DSH_HOME/a2a-node`.'),
})

/** A setting that a named agent may have of its own. */
function own<Value extends z.ZodType>(key: string, value: Value) {
  return optional(value).describe(`Overrides \`${key}\`.`)
}

const ID_RULE = `takes up to 64 lower-case letters, digits, dashes and underscores, beginning with a letter or digit, and neither ${RESERVED_IDS.join(' nor ')}`

export const agents = list(
  mapping({
    id: live(
      z
        .string(ID_RULE)
        .regex(AGENT_ID)
        .refine((id) => !RESERVED_IDS.includes(id), ID_RULE)
        .describe('It is served under `/agents/<id>`, and its conversations are stored under this id.'),
    ),
    card: live(
      section({
        name: own('card.name', text),
        description: own('card.description', text),
        skills: own('card.skills', z.array(skill, 'takes a list')),
        inputModes: own('card.inputModes', z.array(text, 'takes a list')),
      }),
    ),
    preset: live(own('agent.preset', text)),
    provider: live(own('agent.provider', text)),
    model: live(own('agent.model', text)),
    reasoningEffort: live(own('agent.reasoningEffort', text)),
    instructions: live(own('agent.instructions', text)),
    cwd: own('agent.cwd', absolutePath),
    workspacePer: live(own('agent.workspacePer', workspacePer)),
    sandboxMode: live(own('agent.sandboxMode', sandboxMode)),
    approvalPolicy: live(own('agent.approvalPolicy', approvalPolicy)),
    resume: live(own('agent.resume', resume)),
    maxTokensPerTask: live(own('agent.maxTokensPerTask', count)),
  }),
).describe('[Named agents](named-agents.md), served beside the default one.')
