/** How a checkout differs from the commit that it was made from, whatever the agent has done to its own `.git`. */
import { createHash } from 'node:crypto'
import { createWriteStream } from 'node:fs'
import { readFile, rename, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { unlessMissing } from '../missing.ts'
import { baseOf } from './checkout.ts'
import { readOutput, type Program } from './git.ts'

export const PATCH_NAME = 'changes.patch'

/** Starts a program in the checkout. It must also be able to read `base`, and to write to a temporary directory. */
export type StartInCheckout = (argv: readonly string[], base: string) => Program | Promise<Program>

/**
 * The script that makes the patch. It is a single script so that a sandbox can run it, and it changes neither
 * the checkout nor the base. git skips a directory with a `.git` of its own unless the index has a file in it,
 * so each such directory gets a placeholder entry, which `git add` then removes.
 */
const SCRIPT = String.raw`
set -eo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export HOME=$scratch GIT_CONFIG_NOSYSTEM=1 GIT_DIR=$1 GIT_WORK_TREE=$PWD GIT_INDEX_FILE=$scratch/index
export GIT_OBJECT_DIRECTORY=$scratch/objects
mkdir -p "$scratch/objects/info"
echo "$1/objects" >"$scratch/objects/info/alternates"
cp -p "$1/index" "$scratch/index"
for depth in 1 2 3 4 5 6 7 8; do
  git ls-files -z --others --exclude-standard >"$scratch/new"
  while IFS= read -rd '' path; do
    case $path in */) printf '100644 %s\t%s.a2a-placeholder\0' "$(git hash-object -w --stdin </dev/null)" "$path" ;; esac
  done <"$scratch/new" >"$scratch/placeholders"
  [ -s "$scratch/placeholders" ] || break
  git update-index -z --index-info <"$scratch/placeholders"
done
git add --all
git diff-index --cached --patch --binary --ignore-submodules HEAD --
`

/** The digests of the patch before a task and after it. */
interface Reported {
  readonly taskId: string
  readonly before: string
  readonly after: string
}

const EMPTY = createHash('sha256').digest('hex')
/** A task that undoes every change must still replace the earlier patch. Some clients drop a file that is empty. */
const NO_CHANGES = 'The conversation has undone all its changes.\n'

/**
 * Writes the patch to a file in the base, and resolves to that file if the task changed anything. If it is
 * repeated for the same task, as after a crash, it still compares with the patch of the previous task.
 */
export async function writePatch(directory: string, taskId: string, start: StartInCheckout) {
  const base = baseOf(directory)
  const path = join(base, PATCH_NAME)
  const digest = createHash('sha256')
  await readOutput(await start(['bash', '-c', SCRIPT, 'patch', base], base), (stdout) =>
    pipeline(
      stdout,
      async function* (chunks: AsyncIterable<Buffer>) {
        for await (const chunk of chunks) {
          digest.update(chunk)
          yield chunk
        }
      },
      createWriteStream(path),
    ),
  )
  const after = digest.digest('hex')
  const before = await noteReported(join(base, 'reported.json'), taskId, after)
  if (after === before) return undefined
  if (after === EMPTY) await writeFile(path, NO_CHANGES)
  return { path, digest: after }
}

async function noteReported(file: string, taskId: string, after: string): Promise<string> {
  const text = await readFile(file, 'utf8').catch(unlessMissing)
  const last = text ? (JSON.parse(text) as Reported) : undefined
  const before = (last?.taskId === taskId ? last.before : last?.after) ?? EMPTY
  await writeFile(`${file}.new`, JSON.stringify({ taskId, before, after } satisfies Reported))
  await rename(`${file}.new`, file)
  return before
}
