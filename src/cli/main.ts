#!/usr/bin/env node
/** The `dsh-a2a-node` command. This file also loads on Node 20, so each command imports its code when it runs. */
import { Command, InvalidArgumentError, Option } from 'commander'
import { addRepairCommands, addTaskCommands } from './commands.ts'
import { EXIT, EXIT_CODES_HELP } from './output.ts'
import { rerunOnSuitableNode } from './start/node.ts'
import { manifest } from '../common/package.ts'
import type { StartOptions } from './start/start.ts'

const program = new Command(manifest.name)
  .description(manifest.description)
  .version(manifest.version)
  .hook('preAction', rerunOnSuitableNode)
  .addHelpText('after', EXIT_CODES_HELP)
  .exitOverride(({ exitCode }) => process.exit(exitCode === EXIT.ok ? EXIT.ok : EXIT.usage))

program
  .command('start')
  .description(
    'run dsh with the plugin; without DEEPSEEK_API_KEY, a lone node on loopback runs an offline demo',
  )
  .option('--home <directory>', "dsh's home (default: $DSH_HOME, else ~/.dsh)")
  .option('--port <port>', 'the A2A port; 0 takes any free one (default: server.port, 3081)', parsePort)
  .option(
    '--ui-port <port>',
    "the port of dsh's web UI (default: 3080, or any free one if that is taken)",
    parsePort,
  )
  .addOption(new Option('--no-ui', "leave out dsh's web UI, which has no login").conflicts('uiPort'))
  .option('--demo', 'use the offline demo model and the local hub, even where others can reach the node')
  .option('--install-only', 'install dsh if it is missing, and exit')
  .action(async (options: StartOptions) => {
    const { start } = await import('./start/start.ts')
    process.exitCode = await start(options)
  })

addTaskCommands(program)
addRepairCommands(program)

// A reader such as `head` may close the pipe early, which is no fault.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error
})

function parsePort(value: string): number {
  if (!/^\d+$/.test(value) || Number(value) > 65_535) throw new InvalidArgumentError('It takes 0 to 65535.')
  return Number(value)
}

try {
  await program.parseAsync()
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : String(error)}`)
  process.exitCode = 1
}
