/** What a sandboxed command sees, as bubblewrap's arguments. It starts from an empty root, so nothing is there by default. */
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs'
import { join, relative } from 'node:path'
import { contains } from '../paths.ts'
import type { SandboxSettings } from './settings.ts'

export interface SandboxLaunch {
  readonly argv: readonly string[]
  /** The only host directory that the command may change, if `isWritable`. It has the same path inside. */
  readonly directory: string
  readonly isWritable: boolean
  readonly cwd: string
  /** Further paths that this command alone may read. */
  readonly readOnlyPaths: readonly string[]
  readonly privateDirectories: readonly string[]
  /** Where the proxy listens, if the command may reach any host. */
  readonly proxySocket: string | undefined
  readonly maxFileBytes: number
}

/** The descriptor on which bubblewrap names the sandbox's first process. */
export const INFO_DESCRIPTOR = 3
/** The descriptor from which bubblewrap reads `HOSTS`. */
export const HOSTS_DESCRIPTOR = 4
/**
 * The sandbox's `/etc/hosts`. An agent's test suites need `localhost`, and the host's file could reveal its
 * network.
 */
export const HOSTS = '127.0.0.1 localhost sandbox\n::1 localhost\n'
/** The descriptor from which bubblewrap reads the filter of system calls. */
export const FILTER_DESCRIPTOR = 5
/** These live in memory, and end with the command. */
export const TEMPORARY_DIRECTORIES = ['/tmp', '/dev/shm']

const PROGRAM_DIRECTORIES = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32']
/** The parts of `/etc` that programs need. The rest may hold secrets, and each mount slows a command's start. */
const SYSTEM_SETTINGS =
  /^(alternatives|fonts|ld\.so\.cache|passwd|group|nsswitch\.conf|protocols|services|java-.*)$/u
const CERTIFICATES = ['/etc/ssl/certs', '/etc/ssl/openssl.cnf', '/etc/pki/tls/certs', '/etc/pki/ca-trust']
const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin']

const ISOLATION = [
  ['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL'],
  ['--die-with-parent', '--new-session', '--clearenv', '--hostname', 'sandbox'],
].flat()

const PROXY_SOCKET = '/run/proxy.sock'
const PROXY_PORT = 3128
/** The sandbox's network is a loopback of its own, on which socat stands in for the proxy. */
const START_PROXY = `
socat TCP-LISTEN:${PROXY_PORT},bind=127.0.0.1,fork UNIX-CONNECT:${PROXY_SOCKET} >/dev/null 2>&1 &
until { : <>/dev/tcp/127.0.0.1/${PROXY_PORT}; } 2>/dev/null; do
  kill -0 $! 2>/dev/null || { echo 'socat is missing or did not start' >&2; exit 125; }
  sleep 0.001
done`

/** The system's programs and the operator's toolchains. */
export function systemMounts({ readOnlyPaths }: SandboxSettings): string[] {
  const programs = PROGRAM_DIRECTORIES.filter((path) => existsSync(path))
  const settings = readdirSync('/etc').filter((name) => SYSTEM_SETTINGS.test(name))
  return [
    ...programs.flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : readOnly(path),
    ),
    ...[...settings.map((name) => join('/etc', name)), ...CERTIFICATES]
      .filter((path) => existsSync(path))
      .flatMap(readOnly),
    ...readOnlyPaths.flatMap(readOnly),
  ]
}

export function bubblewrapArguments(
  settings: SandboxSettings,
  mounts: readonly string[],
  launch: SandboxLaunch,
) {
  const { directory, proxySocket } = launch
  const size = String(settings.maxMemoryBytes)
  const covered = toCover(['/usr', ...settings.readOnlyPaths], launch.privateDirectories)
  return [
    ISOLATION,
    ['--info-fd', String(INFO_DESCRIPTOR), '--seccomp', String(FILTER_DESCRIPTOR)],
    ['--proc', '/proc', '--dev', '/dev'],
    TEMPORARY_DIRECTORIES.flatMap((path) => ['--size', size, '--tmpfs', path]),
    mounts,
    covered.flatMap((path) => ['--tmpfs', path]),
    launch.readOnlyPaths.flatMap(readOnly),
    ['--ro-bind-data', String(HOSTS_DESCRIPTOR), '/etc/hosts'],
    proxySocket ? ['--ro-bind', proxySocket, PROXY_SOCKET] : [],
    [launch.isWritable ? '--bind' : '--ro-bind', directory, directory],
    // These mounts are in memory too, but have no size limit, so they are made read-only.
    [...covered, '/dev', '/'].flatMap((path) => ['--remount-ro', path]),
    Object.entries(environment(settings, launch)).flatMap((variable) => ['--setenv', ...variable]),
    ['--chdir', launch.cwd, '--', 'bash', '-c', prelude(settings, launch), 'sandbox', ...launch.argv],
  ].flat()
}

/**
 * The private directories that lie inside a visible one, and so must be hidden. Each command checks, as they
 * may be new.
 */
function toCover(shown: readonly string[], directories: readonly string[]): string[] {
  const outermost = directories.filter((path) => !directories.some((other) => liesIn(other, path)))
  return shown.flatMap((root) => {
    const realRoot = realpathSync(root)
    const inside = outermost.filter((path) => liesIn(realRoot, path) && existsSync(path))
    return inside.map((path) => join(root, relative(realRoot, path)))
  })
}

function liesIn(directory: string, path: string): boolean {
  return directory !== path && contains(directory, path)
}

function environment(
  { readOnlyPaths }: SandboxSettings,
  { proxySocket }: SandboxLaunch,
): Record<string, string> {
  const proxy = `http://127.0.0.1:${PROXY_PORT}`
  const own = 'localhost,127.0.0.1,::1'
  return {
    PATH: [...readOnlyPaths.map((path) => join(path, 'bin')), ...SYSTEM_PATH].join(':'),
    HOME: '/tmp',
    LANG: 'C.UTF-8',
    TERM: 'dumb',
    NO_COLOR: '1',
    PAGER: 'cat',
    ...(proxySocket && { http_proxy: proxy, https_proxy: proxy, no_proxy: own, NODE_USE_ENV_PROXY: '1' }),
    ...(proxySocket && { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: own }),
  }
}

/**
 * The script that sets limits inside the sandbox, where the kernel counts only its processes. It also makes the
 * kernel take memory and CPU time from the command before the node.
 */
function prelude({ maxMemoryBytes, maxProcesses }: SandboxSettings, launch: SandboxLaunch): string {
  const kibibytes = (bytes: number) => (Number.isFinite(bytes) ? Math.ceil(bytes / 1024) : 'hard')
  return [
    'set -e',
    `ulimit -c 0 -u ${maxProcesses} -d ${kibibytes(maxMemoryBytes)} -f ${kibibytes(launch.maxFileBytes)}`,
    'echo 1000 >/proc/self/oom_score_adj',
    launch.proxySocket ? START_PROXY : '',
    'exec nice -- "$@"',
  ].join('\n')
}

function readOnly(path: string): string[] {
  return ['--ro-bind', path, path]
}
