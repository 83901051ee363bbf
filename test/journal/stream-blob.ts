/** Writes, reads and removes one large blob beside a steady writer, in a process whose memory can be measured. */
import { createHash, randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { openJournal } from '../../src/journal/open.ts'

const [dshHome, taskId, mebibytes, url] = process.argv.slice(2) as any[]
const journal = await openJournal({ dshHome, dataDirectory: join(dshHome, 'a2a-node'), store: { url } })
const [written, read] = [createHash('sha256'), createHash('sha256')]
const startKiB = process.resourceUsage().maxRSS

function* source() {
  for (let count = 0; count < Number(mebibytes) * 16; count++) {
    const piece = randomBytes(64 * 1024)
    written.update(piece)
    yield piece
  }
}

let isStreaming = true
const waitsMs: number[] = []
async function keepCommitting() {
  while (isStreaming) {
    const start = performance.now()
    await journal.peerConversations.put({ sessionId: 'other', peer: 'peer' }, { contextId: String(start) })
    waitsMs.push(performance.now() - start)
  }
}

const others = keepCommitting()
const blob = await journal.blobs.write(taskId, source())
for await (const piece of journal.blobs.read(blob)) read.update(piece)
await journal.blobs.remove(blob)
isStreaming = false
await others
await journal.close()

console.log(
  JSON.stringify({
    written: written.digest('hex'),
    read: read.digest('hex'),
    otherCommits: waitsMs.length,
    longestWaitMs: waitsMs.reduce((a, b) => Math.max(a, b)),
    growthMiB: (process.resourceUsage().maxRSS - startKiB) / 1024,
  }),
)
