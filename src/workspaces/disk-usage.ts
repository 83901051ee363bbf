import { execFile } from 'node:child_process'

const DIRECTORIES_AT_ONCE = 200

/**
 * The disk usage of each directory, in bytes. A missing directory takes 0. One that cannot be fully read could
 * hide any amount, so it takes `Infinity`. `du` follows no links, and keeps the work off the node's own
 * threads.
 */
export async function diskUsage(directories: readonly string[]): Promise<number[]> {
  const usage: number[] = []
  for (let start = 0; start < directories.length; start += DIRECTORIES_AT_ONCE) {
    const batch = directories.slice(start, start + DIRECTORIES_AT_ONCE)
    const { stdout, stderr } = await du(batch)
    const sizes = new Map(
      Array.from(stdout.matchAll(/^(\d+)\t(.*)$/gmu), ([, size, path]) => [path, Number(size)]),
    )
    const denials = stderr.split('\n').filter((line) => line.endsWith('Permission denied'))
    for (const directory of batch) {
      // `du` escapes some characters in its error lines. With a single directory, there is no need to match the
      // name.
      const isHidden = denials.some((line) => batch.length === 1 || line.includes(directory))
      usage.push(isHidden ? Infinity : (sizes.get(directory) ?? 0) * 1024)
    }
  }
  return usage
}

function du(directories: readonly string[]): Promise<{ stdout: string; stderr: string }> {
  const options = { env: { PATH: process.env.PATH, LC_ALL: 'C' }, maxBuffer: 4 * 1024 * 1024 }
  return new Promise((resolve, reject) => {
    execFile('du', ['-sk', '--', ...directories], options, (error, stdout, stderr) =>
      // `du` exits with 1 if a file vanishes while it runs, but has still counted the rest.
      error && error.code !== 1 ? reject(error) : resolve({ stdout, stderr }),
    )
  })
}
