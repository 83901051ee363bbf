import type { Recorded } from '../../machines/facts.ts'
import type { BlobRef } from '../../machines/vocabulary.ts'
import type { BlobStore } from './blobs.ts'
import { blobOf } from './codec/bulk.ts'
import { decodeAsWritten } from './codec/facts.ts'
import { prepare, type Database } from './database.ts'
import { UnreadableRecord } from './errors.ts'

/** Reads the whole fact whose bulk a reference stands for. */
export type ReadBulk = (blob: BlobRef) => Promise<Recorded>

export function bulkReader(database: Database, blobs: BlobStore): ReadBulk {
  const factAt = prepare(({ subject, seq }: { subject: string; seq: number }) =>
    database.build
      .selectFrom('facts')
      .select(['subject', 'body'])
      .where((where) => where.and({ subject, seq })),
  )
  return async (blob) => {
    const [row] = await database.read(factAt({ subject: blob.taskId, seq: Number(blob.name) }))
    if (!row) throw new UnreadableRecord(blob.taskId, `its fact ${blob.name} is missing`)
    const fact = decodeAsWritten(row)
    // A fact of format 1 has its bulk inside it.
    if (!blobOf(fact)) return fact
    const chunks = await Array.fromAsync(blobs.read(blob))
    return decodeAsWritten({ ...row, body: Buffer.concat(chunks).toString() })
  }
}
