/** For a test's plugin. Only from the profile's copy of the package do imports of dsh reach the host that is running. */
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

export function importInstalled(module: string): Promise<any> {
  const sources = join(process.env.DSH_HOME!, 'profiles/a2a-node/node_modules/dsh-a2a-node/lib/src')
  return import(pathToFileURL(join(sources, `${module}.js`)).href)
}
