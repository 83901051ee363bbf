/** The offline model and the local hub, for a first try with nothing set up. */
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import { parse } from 'yaml'
import { isMapping } from '../../common/json.ts'
import { parseSettings } from '../../config/config.ts'
import { allowsDemo, DEMO_MODEL, demoRules } from '../../config/demo.ts'
import { ConfigError } from '../../config/errors.ts'
import { variable, type Environment } from '../../config/overrides.ts'
import { readProfile, type Profile } from '../../config/profiles.ts'
import type { Row } from '../../config/schema.ts'
import { readOrCreate } from '../../config/token.ts'
import { serveDemoHub } from '../../demo/coordinator.ts'
import { demoScript } from '../../demo/demo-script.ts'
import { serveModel } from '../../demo/model-server.ts'
import { firstDispatch } from '../../operator/first-command.ts'

const KEY = 'DEEPSEEK_API_KEY'

export interface Demo extends AsyncDisposable {
  /** The environment variables that point dsh at the demo model and hub. */
  readonly env: Environment
  /** Why the demo model answers, if it does. */
  readonly reason?: string
  readonly hub?: { readonly url: string; readonly dispatch: string }
}

/**
 * Starts the demo model and hub, as far as the settings allow. Throws if there is no API key and no demo is
 * allowed.
 */
export async function serveDemo(profile: Profile, env: Environment, isAsked: boolean): Promise<Demo> {
  const needsModel = isAsked || !hasKey(profile.dshHome, env)
  const marked = { [DEMO_MODEL]: needsModel ? (isAsked ? 'asked' : '1') : undefined }
  const row = readSettings(profile, env)
  const [problem] = row ? demoRules(row, marked) : []
  if (problem)
    throw new Error(isAsked ? `${problem}, and leave out --demo.` : `${KEY} is not set. ${problem}.`)

  await using servers = new AsyncDisposableStack()
  const closing = <Server extends { close(): Promise<void> }>(server: Server) =>
    servers.adopt(server, () => server.close())
  const tokenFile = join(profile.dshHome, 'a2a-node-local-hub.token')
  const hub =
    !row || allowsDemo(row, marked) ? closing(await serveDemoHub(readOrCreate(tokenFile))) : undefined
  const model = needsModel ? closing(await serveModel(demoScript)) : undefined
  const kept = servers.move()
  return {
    env: {
      ...marked,
      ...(model && { [KEY]: 'offline-demo', DEEPSEEK_BASE_URL: model.url }),
      A2A_NODE_LOCAL_HUB_SECRET_URL: hub?.secretUrl,
    },
    reason: model && (isAsked ? 'of --demo' : `${KEY} is not set`),
    hub: hub && { url: hub.url, dispatch: firstDispatch(hub.dispatchUrl, tokenFile) },
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  }
}

/** dsh also takes the key from two files of its home. Its Models page writes the first. */
function hasKey(home: string, env: Environment): boolean {
  const read = (name: string) => (existsSync(join(home, name)) ? readFileSync(join(home, name), 'utf8') : '')
  // A mistake in this file is left for dsh to report, which does so without quoting the key.
  const stored: unknown = parse(read('.credentials.yaml'), { logLevel: 'silent' })
  return Boolean(
    variable(env, KEY) ?? variable(parseEnv(read('.env')), KEY) ?? (isMapping(stored) && stored[KEY]),
  )
}

/**
 * Returns `undefined` if the settings are invalid or need dsh to evaluate them. The node then checks the demo's
 * rules itself.
 */
function readSettings(profile: Profile, env: Environment): Row | undefined {
  try {
    return parseSettings(readProfile(profile)?.fields.config, { ...env, [DEMO_MODEL]: undefined })
  } catch (error) {
    if (error instanceof ConfigError) return undefined
    throw error
  }
}
