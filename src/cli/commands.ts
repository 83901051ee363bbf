/** The operator's commands. Each imports its code when it runs, and resolves to its exit code. */
import { InvalidArgumentError, Option, type Command } from 'commander'
import { TASK_STATES } from '../../machines/vocabulary.ts'
import { exitCodeFor, remark, type CommonOptions } from './output.ts'

const CONTEXT = 'a context id, or a conversation key'
const OF_AGENT = "this agent's conversation, if several agents have the context id"
const CURSOR = 'go on from where an earlier page ended'

export function addTaskCommands(program: Command): void {
  define(program, 'send [message...]', async () => (await import('./send.ts')).send)
    .description('send a task and stream its answer; piped text joins the message')
    .option('-a, --agent <id>', 'send it to this named agent')
    .option('-c, --context <id>', 'continue this conversation, or begin it')
    .addOption(
      new Option('-t, --task <id>', 'answer this waiting task instead').conflicts([
        'agent',
        'context',
        'file',
        'repository',
        'schema',
      ]),
    )
    .option('-f, --file <path>', 'attach this file; may be repeated', collect)
    .option('-r, --repository <name[@ref]>', 'begin the conversation in a checkout of this repository')
    .option('--schema <file>', 'ask for an answer in JSON that satisfies this JSON Schema')
    .option('-o, --out <directory>', 'save the artifacts that the agent publishes there')

  define(program, 'status', async () => (await import('./views.ts')).status).description(
    'show the node, its doors and its queue',
  )

  define(program, 'tasks [task]', async () => (await import('./views.ts')).tasks)
    .description('list the latest tasks of all callers, or show one task in full')
    .option('-o, --out <directory>', "save that task's artifacts there")
    .option('--search <text>', "only tasks with these words, this caller's name, or an id that starts so")
    .addOption(new Option('-s, --state <states...>', 'only tasks in these states').choices(TASK_STATES))
    .addOption(new Option('--door <door>', 'only tasks from this door').choices(['a2a', 'hub', 'operator']))
    .option('--caller <name>', "only this caller's tasks, by its id or as the list names it")
    .option('-a, --agent <id>', "only this agent's tasks; `default` is the one at the root")
    .option('-c, --context <id>', 'only tasks with this context id')
    .option('-n, --limit <count>', 'how many to list, at most 200', parseCount, 20)
    .option('--cursor <cursor>', CURSOR)

  define(program, 'cancel <task>', async () => (await import('./changes.ts')).cancel).description(
    'cancel a task that has not ended',
  )

  define(program, 'history <context>', async () => (await import('./views.ts')).history)
    .description(`show the facts of a conversation, named by ${CONTEXT}`)
    .option('-a, --agent <id>', OF_AGENT)
    .option('--cursor <cursor>', CURSOR)

  define(program, 'usage', async () => (await import('./usage.ts')).usage)
    .description('report tasks and tokens by day, caller and agent')
    .option('--since <date>', 'from this day on, such as 2027-01-01; days are in UTC')
    .option('--until <date>', 'up to and including this day')
    .option('--caller <name>', 'only this caller, by its id or as the report names it')
    .option('--agent <id>', 'only this agent')
    .addOption(new Option('--csv', 'print the result as CSV').conflicts('json'))
}

export function addRepairCommands(program: Command): void {
  define(program, 'doctor', async () => (await import('./doctor.ts')).doctor).description(
    'check the settings, the host, the model, the doors, the store and every binding',
  )

  define(program, 'drain', async () => (await import('./drain.ts')).drain)
    .description('pause all work at its next step, and exit once the node can be stopped without harm')
    .option('--cancel', 'set a draining node working again')

  define(program, 'reset <context>', async () => (await import('./changes.ts')).reset)
    .description(`give a conversation, named by ${CONTEXT}, a new and empty session`)
    .option('-a, --agent <id>', OF_AGENT)
    .option('-y, --yes', 'do not ask for confirmation')

  define(program, 'forget [context]', async () => (await import('./forget.ts')).forget)
    .description(`erase a conversation, named by ${CONTEXT}, with its sessions and files`)
    .option('-a, --agent <id>', OF_AGENT)
    .addOption(
      new Option(
        '--caller <id>',
        'erase every conversation of this caller instead, and its directory',
      ).conflicts('agent'),
    )
    .option('-y, --yes', 'do not ask for confirmation')

  define(program, 'backup <directory>', async () => (await import('./backup.ts')).backup).description(
    "copy the journal, then dsh's sessions, into a new directory",
  )

  define(program, 'restore <directory>', async () => (await import('./restore.ts')).restore).description(
    "put a backup into a stopped node's home, and end the tasks that were open in it",
  )

  define(program, 'move', async () => (await import('./move.ts')).move).description(
    "move a stopped node's journal and sessions into the PostgreSQL database at $A2A_NODE_STORE_SECRET_URL",
  )

  define(
    program,
    'import-bindings <directory>',
    async () => (await import('./changes.ts')).importBindings,
  ).description('take over the conversations of @ai_mind/dsh-a2a 1.4')
}

function define<Arguments extends unknown[]>(
  program: Command,
  usage: string,
  load: () => Promise<(...args: Arguments) => Promise<number>>,
): Command {
  const command = program
    .command(usage)
    .option('--home <directory>', "dsh's home (default: $DSH_HOME, else ~/.dsh)")
    .option('--json', 'print the result as JSON')
  return command.action(async (...args: unknown[]) => {
    try {
      process.exitCode = await (await load())(...(args as Arguments))
    } catch (error) {
      const { message } = error as Error
      if (command.opts<CommonOptions>().json) console.log(JSON.stringify({ error: message }))
      remark(`error: ${message}`)
      process.exitCode = exitCodeFor(error)
    }
  })
}

function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value]
}

function parseCount(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError('It takes a whole number.')
  return Number(value)
}
