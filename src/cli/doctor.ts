/** `doctor`: checks each thing that a node depends on, and says how to mend what is wrong. */
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { isUnknown } from '../../machines/vocabulary.ts'
import { describeError } from '../common/errors.ts'
import { loadConfig } from '../config/config.ts'
import { problemsOf } from '../config/errors.ts'
import { hasExpressions } from '../config/patch-file.ts'
import { withLineNumbers, profilesIn, readProfile } from '../config/profiles.ts'
import { whyUnsupported } from '../harness/compat/versions.ts'
import { findDamage } from '../journal/sqlite/file.ts'
import type { Status } from '../operator/api.ts'
import type { ModelCheck } from '../operator/host-control.ts'
import { checkAllBindings } from './bindings.ts'
import { connect, type OperatorConnection } from './connect.ts'
import { hasRun, homeOf, storeOf } from './home.ts'
import { lastVersionIn, signOfNewerDsh } from './newer-home.ts'
import { callerName, commandLine, counted, EXIT, print, type CommonOptions } from './output.ts'
import { withProgress, type ShowProgress } from './progress.ts'
import { HOST_PINS } from './start/host.ts'
import { PROFILE } from './start/profile.ts'
import { readManifest } from '../common/package.ts'
import { describeHub } from './views.ts'

interface Finding {
  readonly check: 'node' | 'settings' | 'host' | 'model' | 'a2a' | 'hub' | 'store' | 'files' | 'bindings'
  readonly verdict: 'ok' | 'skipped' | 'problem'
  readonly detail: string
  readonly remedy?: string
}

type Result = Omit<Finding, 'check'>

const ok = (detail: string): Result => ({ verdict: 'ok', detail })
const skipped = (detail: string): Result => ({ verdict: 'skipped', detail })
const problem = (detail: string, remedy: string): Result => ({ verdict: 'problem', detail, remedy })
const named = (check: Finding['check'], results: Result | Result[]) =>
  [results].flat().map((result): Finding => ({ check, ...result }))

const RESTORE = 'stop the node, and run: dsh-a2a-node restore <backup>'

export async function doctor(options: CommonOptions): Promise<number> {
  const { isRunning, findings } = await withProgress((show) => checkAll(options, show))
  const isHealthy = findings.every(({ verdict }) => verdict !== 'problem')
  print(options, { isHealthy, isRunning, findings }, findings.flatMap(describe))
  return isHealthy ? EXIT.ok : EXIT.failed
}

async function checkAll(options: CommonOptions, show: ShowProgress) {
  const home = homeOf(options)
  show('Checking the store')
  const opened = await connect(options).catch((error: unknown) => ({ failure: describeError(error) }))
  await using connection = 'node' in opened ? opened : undefined
  const status = await connection?.node.status()
  const running = connection?.isRunning ? status : undefined
  const isDraining = running?.state === 'draining'
  const store = await checkStore(
    home,
    'failure' in opened ? opened.failure : isDraining ? undefined : status?.problem,
  )

  show('Checking the settings, the host and the model')
  const findings = [
    ...named(
      'node',
      isDraining
        ? problem(
            'it is draining, so it starts no task',
            `restart it, or run: ${commandLine(options, 'drain', '--cancel')}`,
          )
        : [],
    ),
    ...named('settings', running ? checkSettingsInForce(running) : checkSettings(home)),
    ...named('host', await checkHost(home)),
    ...named(
      'model',
      connection?.host
        ? (await connection.host.checkModels()).map(describeModel)
        : skipped('the node is not running'),
    ),
    ...named('a2a', running ? checkA2a(running) : skipped('the node is not running')),
    ...named('hub', running ? checkHub(running) : skipped('the node is not running')),
    ...named('store', store),
    ...named('files', connection && store.verdict === 'ok' ? await checkSharing(connection) : []),
    ...named(
      'bindings',
      connection && store.verdict === 'ok'
        ? await checkBindings(connection, options, show)
        : skipped('they need a working store'),
    ),
  ]
  return { isRunning: running !== undefined, findings }
}

function describe({ check, verdict, detail, remedy }: Finding): string[] {
  const indent = ' '.repeat(19)
  const line = `${verdict.padEnd(9)}${check.padEnd(10)}${detail.replaceAll('\n', `\n${indent}`)}`
  return remedy ? [line, `${indent}To mend it, ${remedy}`] : [line]
}

function checkSettingsInForce({ settingsProblems }: Status): Result[] {
  if (settingsProblems.length === 0) return [ok('those on disk are in force')]
  return settingsProblems.map((each) => problem(each, 'correct that, and save the file'))
}

function checkSettings(home: string): Result[] {
  const profiles = profilesIn(home)
  return (
    profiles.length > 0 ? profiles : [{ directory: join(home, 'profiles', PROFILE), dshHome: home }]
  ).flatMap((profile) => {
    try {
      const row = readProfile(profile)
      if (hasExpressions(row?.fields.config))
        return skipped(`${row?.file} has !!js expressions, which only dsh can evaluate`)
      withLineNumbers(row, () => loadConfig(row?.fields.config, { ...process.env, DSH_HOME: home }))
      return ok(row?.file ?? 'the environment')
    } catch (error) {
      const remedy = 'correct that, or set the variables that the node gets in this shell too'
      return problemsOf(error).map((each) => problem(each, remedy))
    }
  })
}

/** Each time it starts, dsh links its own packages into its home. */
async function checkHost(home: string): Promise<Result> {
  const sign = await signOfNewerDsh(home)
  if (sign)
    return problem(
      `a newer dsh uses this home: ${sign}`,
      'give the node a home of its own: dsh-a2a-node start --home <a new directory>',
    )
  const linked = Object.entries(HOST_PINS).flatMap(([name, tested]) => {
    const directory = join(home, 'profiles/node_modules', name)
    return existsSync(directory) ? { name, tested, found: readManifest(directory).version } : []
  })
  if (linked.length === 0) return skipped(`dsh has not run in ${home}`)
  const version = lastVersionIn(home) ?? HOST_PINS['@deepseek-ai/dsh']!
  const unsupported = whyUnsupported(version)
  if (unsupported) return problem(unsupported, 'run `dsh-a2a-node start`, which brings its own dsh')
  if (version !== HOST_PINS['@deepseek-ai/dsh']) return ok(`dsh ${version}`)
  const others = linked.filter(({ tested, found }) => tested !== found)
  if (others.length === 0) return ok(`dsh ${version}, with the tested pins`)
  return problem(
    others.map(({ name, tested, found }) => `${name} is ${found}, not the tested ${tested}`).join('\n'),
    'pin those versions where dsh is installed, or let `dsh-a2a-node start` install the tested host',
  )
}

function describeModel({ model, isDemo, failure }: ModelCheck): Result {
  if (isDemo) return skipped('the offline demo model answers. Set DEEPSEEK_API_KEY for a real one')
  if (!failure) return ok(`${model} answers, and takes the key`)
  const remedy = /AUTH|CREDENTIAL/.test(failure.code)
    ? 'give the node a valid DEEPSEEK_API_KEY'
    : "check the model's name and address, the account's balance, and the way there from the node"
  return problem(`${model}: ${failure.message} (${failure.code})`, remedy)
}

function checkA2a({ a2a }: Status): Result {
  if (a2a.state === 'off') return skipped('server.enabled is false')
  if (a2a.state === 'listening') return ok(`listening at ${a2a.url}`)
  return problem(
    a2a.problem ?? 'it did not open',
    'free the port or correct the `server` settings, then restart',
  )
}

function checkHub({ hub, now }: Status): Result {
  const detail = describeHub(hub, now)
  if (hub.state === 'off') return skipped('no node id and key are set')
  if (hub.state === 'ready') return ok(detail)
  if (hub.state === 'waiting') return skipped('the node stays off the hub while it takes no work')
  if (hub.state === 'misconfigured') return problem(detail, 'correct the `hub` settings')
  return problem(
    detail,
    'check that the hub runs at that address and knows this node id and key. The node keeps trying',
  )
}

async function checkStore(home: string, failure: string | undefined): Promise<Result> {
  try {
    if (!(await hasRun(home))) return skipped(`no node has run in ${home}`)
    const { dataDirectory, store } = storeOf(home)
    const place = store.url === null ? `SQLite in ${dataDirectory}` : 'PostgreSQL'
    if (failure)
      return problem(
        `${place}: ${failure}`,
        `remove that cause. If the journal is lost or damaged, ${RESTORE}`,
      )
    const damage = store.url === null ? findDamage(dataDirectory) : undefined
    return damage ? problem(`${place} is damaged: ${damage}`, RESTORE) : ok(place)
  } catch (error) {
    // This shell may lack the store's URL. If the running node has the store open, it is fine.
    return failure
      ? problem(describeError(error), 'correct where the settings say the journal is')
      : ok('the node has it open')
  }
}

/** Returns no finding if there is no other replica to compare with. */
async function checkSharing({ node }: OperatorConnection): Promise<Result[]> {
  const { replicas, unshared } = await node.checkSharing()
  if (replicas === 0) return []
  if (unshared.length === 0) return [ok(`shared with ${counted(replicas, 'other replica')}`)]
  return unshared.map(({ role, path, otherHost, otherPath }) =>
    problem(
      `replicas do not share ${role}: a file in ${path} is not in ${otherPath} on ${otherHost}`,
      'put both on the same shared storage, by a mount or a link',
    ),
  )
}

async function checkBindings(
  { node, isRunning }: OperatorConnection,
  options: CommonOptions,
  show: ShowProgress,
): Promise<Result[]> {
  const { checked, broken } = await checkAllBindings(node, homeOf(options), show)
  const depth = isRunning ? '' : '. Only a running node reads sessions to their end'
  if (broken.length === 0) return [ok(`${counted(checked, 'conversation')} checked${depth}`)]
  return broken.map(
    ({ conversationKey, contextId, caller, binding, problem: cause, isUnreadable, isOfNewerDsh }) => {
      if (isUnreadable) return problem(`conversation ${conversationKey}: ${cause}`, RESTORE)
      const name = caller ? `${contextId} of ${callerName(caller)}` : conversationKey
      const repair = isOfNewerDsh
        ? 'keep that conversation on the dsh that wrote it'
        : !binding || isUnknown(binding)
          ? 'correct the file and import it again'
          : `restore session ${binding.sessionId}, its preset or its directory`
      return problem(
        `${name}: ${cause}`,
        `${repair}; or make it forget: ${commandLine(options, 'reset', conversationKey)}`,
      )
    },
  )
}
